"""The size of a year's history, and the time that it adds to a run: python3 bench/history_year.py build

Eight GPUs on the test NVML have a passive run every five minutes. `--add` takes in the first run of each day,
and the other runs' rows are copies of its row, as they would be on a machine whose state does not change.
"""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

sys.path.append(str(Path(__file__).parents[1] / "tests/cli"))
from machine import Machine  # type: ignore[import-not-found]

DAY = 86400
COPIES = """
WITH RECURSIVE step(n) AS (SELECT 300 UNION ALL SELECT n + 300 FROM step WHERE n < 86100)
INSERT INTO {table} SELECT {columns} FROM {table}, step ORDER BY 2
"""


def main(build: Path, folder: Path) -> None:
    program = SimpleNamespace(build=build, env=dict(os.environ))
    run = [build / "bin/gpuvet", "run", "--level", "passive", "--format", "json", *Machine(folder, program, 8).flags()]
    report = json.loads(subprocess.check_output(run, env=program.env))
    (reports := folder / "reports").mkdir()
    for day in range(365):
        report["started"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - (366 - day) * DAY))
        (reports / f"{day}.json").write_text(json.dumps(report))
    database = folder / "history.db"
    subprocess.run([run[0], "history", database, "--add", reports], stdout=subprocess.DEVNULL, check=True)
    with sqlite3.connect(database) as connection:
        connection.execute(COPIES.format(table="runs", columns="host, time + n, situation, extent, uptime + n"))
        connection.execute(COPIES.format(table="taken", columns="host, started + n, seconds, situation, extent"))
        print(
            connection.execute("SELECT count(*) FROM runs").fetchone()[0],
            "runs,",
            database.stat().st_size // 10**5 / 10,
            "MB",
        )

    def seconds(*flags: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run([*run, *flags], env=program.env, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    added = [seconds("--history", database) - seconds() for _ in range(30)]
    print(f"it adds {1000 * statistics.median(added):.0f} ms to a run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
