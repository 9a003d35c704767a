"""The database among other writers, and when it cannot be used."""

import resource
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest


@pytest.fixture
def database(tmp_path):
    return tmp_path / "history.db"


def start(lone, database, host, **options):
    flags = [
        "--level",
        "passive",
        "--hostname",
        host,
        "--history",
        database,
        "--sysroot",
        lone.root,
        "--format",
        "line",
    ]
    return lone.gpuvet.start("run", *flags, **options)


def sql(database, statement):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(statement).fetchall()


def test_writers_at_once_and_writers_that_are_killed_lose_no_finished_run(lone, database, gpuvet):
    lone.flags()
    writers = {f"node{n}": start(lone, database, f"node{n}") for n in range(16)}
    assert {writer.communicate()[0] for writer in writers.values()} == {"PASS\n"}
    for number in range(20):
        victim = start(lone, database, f"victim{number}", stderr=subprocess.DEVNULL)
        time.sleep(0.006 * number)
        victim.kill()
        writers |= {f"victim{number}": victim} if victim.communicate()[0] else {}
    assert set(writers) <= {host["host"] for host in gpuvet.report("history", database)["hosts"]}
    assert sql(database, "PRAGMA integrity_check") == [("ok",)]


def test_a_writer_waits_longer_behind_a_queue_that_moves(lone, database, gpuvet):
    lone.passive("--history", database)
    with closing(sqlite3.connect(database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        run = start(lone, database, "last")
        for _ in range(13):
            time.sleep(0.5)
            database.touch()
    assert run.communicate()[0] == "PASS\n"
    assert "last" in {host["host"] for host in gpuvet.report("history", database)["hosts"]}


@pytest.mark.parametrize("trouble", ["newer", "foreign", "damaged", "locked", "full"])
def test_a_database_that_cannot_be_used_is_left_as_it_is(lone, database, trouble):
    lone.passive("--history", database)
    content = database.read_bytes()
    if trouble == "damaged":
        database.write_bytes(content[:8192] + bytes(reversed(content[8192:])))
    pragma = {"newer": "PRAGMA user_version = 2", "foreign": "PRAGMA application_id = 1"}
    sql(database, pragma.get(trouble, "SELECT 1"))
    before = database.read_bytes()
    limit = (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))) if trouble == "full" else None
    with closing(sqlite3.connect(database)) as other:
        other.execute("BEGIN EXCLUSIVE" if trouble == "locked" else "SELECT 1")
        run = start(lone, database, "node-7", preexec_fn=limit)
        assert (run.communicate()[0], run.returncode) == ("PASS; not seen: history\n", 0)
    assert database.read_bytes() == before


def test_a_drill_stays_out_and_a_missing_file_is_not_made(lone, database, gpuvet):
    assert lone.passive("--history", database, "--plant", "wrong").unseen() == [("history", [])]
    assert (gpuvet("history", database).returncode, database.exists()) == (2, False)


def test_the_first_format_still_opens(gpuvet, database):
    """The file is synthetic, and is never written anew."""
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript((gpuvet.root / "tests/released/history/format-1.sql").read_text())
    history = gpuvet.report("history", database, status=1)
    assert history.codes() == ["history.offender", "history.errors_grow"] and history["hosts"][0]["runs"] == 6
