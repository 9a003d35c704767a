"""Times gpuvet report on large synthetic files, and gives the most memory that it held. It needs no GPU.

usage: python3 bench/large_files.py build/bin/gpuvet
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).parent.parent


def dump(gpus: int) -> Iterator[str]:
    head, card, tail = re.split(r"(<gpu id.*</gpu>)", (TOP / "examples/h100.xml").read_text(), flags=re.S)
    yield head
    for index in range(gpus):
        one = card.replace("00000000:00:06.0", f"{index // 256:08X}:{index % 256:02X}:00.0")
        yield re.sub("<uuid>[^<]*", f"<uuid>GPU-{index:08x}-aaaa-bbbb-cccc-000000000001", one, count=1)
    yield tail


def bug_report(megabytes: int) -> Iterator[str]:
    """Nearly all of it is a kernel log."""
    yield (TOP / "tests/evidence/query.txt").read_text()
    block = (
        "[ 1234.567890] eth0: a line of the kernel's log that has nothing to do with any GPU at all ........\n" * 10_000
    )
    yield from [block] * megabytes


def main() -> None:
    files = {
        "a dump of 512 GPUs": dump(512),
        "a foreign JSON of 3 MB": iter([json.dumps({f"key{number}": number for number in range(160_000)})]),
        "a bug report of 200 MB": bug_report(200),
    }
    for name, pieces in files.items():
        with tempfile.NamedTemporaryFile("w") as file:
            file.writelines(pieces)
            file.flush()
            start = time.monotonic()
            child = subprocess.Popen([sys.argv[1], "report", file.name, "--format", "line"])
            usage = os.wait4(child.pid, 0)[2]
            print(f"{name}: {time.monotonic() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
