"""No command replaces its own input, opens a private file to others, or loses a report on a full disk."""

import json
import os
import resource
import shutil

import pytest

PASSIVE = ("--level", "passive")


@pytest.fixture
def folder(lone, tmp_path, monkeypatch):
    """The current folder, with an input of each kind."""
    folder = tmp_path / "files"
    (folder / "fleet").mkdir(parents=True)
    monkeypatch.chdir(folder)
    lone.passive("--out", "run", "--history", "past.db")
    lone.gpuvet("bundle", "claim.tar.gz", "--report", "run", *lone.flags())
    shutil.copy(lone.gpuvet.root / "tests/evidence/query.txt", "dump.txt")
    (folder / "fleet/linked.txt").symlink_to("../dump.txt")
    (folder / "alias").symlink_to("run")
    (folder / "order.toml").write_text("[gpu]\ncount = 1\n")
    (folder / "hosts").write_text("node-7\n")
    return folder


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def mode_of(file):
    return file.stat().st_mode & 0o777


def test_an_input_is_never_replaced(folder, lone, gpuvet):
    before = contents(folder)
    for command in [
        "report dump.txt --to ./fleet/../dump.txt",
        "report fleet --to dump.txt",
        "report - --to dump.txt",
        "report alias --to run/report.json",
        "report run --expect order.toml --to order.toml",
        "compare fleet --to dump.txt",
        "compare run --roster hosts --to hosts",
        "run --history past.db --to past.db",
        "run --history new.db --to ./new.db",
        "run --baseline alias --out run",
        "run --out run --to run/report.json",
        "replay --to dump.txt -- cat dump.txt",
        "bundle claim.tar.gz --report claim.tar.gz",
    ]:
        with open("dump.txt") as dump:
            run = gpuvet.start(*command.split(), stdin=dump)
            said = run.communicate(timeout=60)[1]
        assert (run.returncode, "input" in said or "would replace" in said) == (2, True), (command, said)
        assert contents(folder) == before, command


@pytest.mark.parametrize("command", ["report run --format html --to run/report.html", "compare run --to run/notes.txt"])
def test_an_earlier_output_beside_the_inputs_is_replaced(folder, gpuvet, command):
    assert [gpuvet(*command.split()).returncode for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_replaced_file_keeps_its_permissions_and_a_bundle_is_private(folder, lone, gpuvet, mode):
    files = [folder / "hosts", folder / "run/report.json"]
    owner = (12, 34) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    for file in [*files, folder / "claim.tar.gz"]:
        os.chown(file, *owner)
        file.chmod(mode)
    assert gpuvet(*PASSIVE, "--out", "run", "--to", "hosts", *lone.flags()).returncode == 0
    assert {(mode_of(file), file.stat().st_uid, file.stat().st_gid) for file in files} == {(mode, *owner)}
    assert gpuvet("bundle", "claim.tar.gz", "--report", "run", *lone.flags()).returncode == 0
    assert mode_of(folder / "claim.tar.gz") == 0o600


def run_on_a_full_disk(machine, *flags):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    run = machine.gpuvet.start(*PASSIVE, *flags, *machine.flags(), preexec_fn=limit)
    out, err = run.communicate(timeout=60)
    assert run.returncode == 2, err
    return out, err


def test_a_full_disk_neither_loses_the_earlier_report_nor_passes_it_off(folder, lone, gpuvet):
    earlier = (folder / "run/report.json").read_bytes()
    for _ in range(2):
        out, err = run_on_a_full_disk(lone, "--out", "run", "--format", "json")
        assert json.loads(out)["verdict"] == "pass" and "run/.report.json.previous" in err
        assert (folder / "run/.report.json.previous").read_bytes() == earlier
        assert [gpuvet(command, "run").returncode for command in ("report", "compare")] == [2, 2]
    lone.passive("--out", "run", status=0)
    assert sorted(os.listdir("run")) == ["gpu.log", "report.html", "report.json"]


def test_a_full_disk_keeps_the_earlier_output_and_withdraws_old_metrics(folder, lone):
    for form, kept in (("json", "hosts"), ("prometheus", ".hosts.previous")):
        assert run_on_a_full_disk(lone, "--to", "hosts", "--format", form)[0]
        assert [file.name for file in folder.glob("*hosts*") if file.read_text() == "node-7\n"] == [kept]
