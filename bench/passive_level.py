"""Times the passive level on the synthetic eight-GPU server of the tests. It needs no GPU; run `make test` first.

usage: python3 bench/passive_level.py build
"""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace


def main() -> None:
    sys.path.append(str(Path(__file__).parent.parent / "tests/cli"))
    program = SimpleNamespace(build=Path(sys.argv[1]).resolve(), env=dict(os.environ))
    with tempfile.TemporaryDirectory() as folder:
        server = importlib.import_module("machine").Machine(Path(folder), program, 8)
        command = [program.build / "bin/gpuvet", "run", "--level", "passive", *server.flags()]
        seconds = []
        for _ in range(20):
            start = time.monotonic()
            subprocess.run(command, env=program.env, check=True, stdout=subprocess.DEVNULL)
            seconds.append(time.monotonic() - start)
    print(f"median {statistics.median(seconds):.3f} s, most {max(seconds):.3f} s; the target is 0.5 s")


if __name__ == "__main__":
    main()
