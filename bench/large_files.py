"""Times gpuvet report on large synthetic files, and gives the most memory that it held. It needs no GPU.

usage: python3 bench/large_files.py build/bin/gpuvet
"""

import json
import os
import re
import subprocess
import sys
import tempfile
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


def repeated(name: str, count: int, head_lines: int = 0) -> Iterator[str]:
    """The first lines stand once. A temperature changes from copy to copy, as it does in a real loop."""
    lines = (TOP / "tests/evidence" / name).read_text().splitlines(keepends=True)
    yield from lines[:head_lines]
    text = "".join(lines[head_lines:])
    for copy in range(count):
        yield text.replace("33C", f"{33 + copy % 40}C")


def burn(records: int) -> Iterator[str]:
    work, errors = " - ".join(["9000 (50000 Gflop/s)"] * 8), " - ".join(["0"] * 8)
    for record in range(records):
        yield f"\r{100 * record / records:.1f}%  proc'd: {work}   errors: {errors}   temps: 60 C "
    yield "\nTested 8 GPUs:\n" + "".join(f"\tGPU {gpu}: OK\n" for gpu in range(8))


def xid_flood(lines: int) -> Iterator[str]:
    for line in range(lines):
        yield f"[{line / 100:12.6f}] NVRM: Xid (PCI:0000:28:00): 13, pid=7, name=python, Graphics Exception {line}\n"


def main() -> None:
    files = {
        "a dump of 512 GPUs": dump(512),
        "a foreign JSON of 3 MB": iter([json.dumps({f"key{number}": number for number in range(160_000)})]),
        "a bug report of 200 MB": bug_report(200),
        "a kernel log of 200,000 Xids": xid_flood(200_000),
        "6,000 runs of nvbandwidth": repeated("nvbandwidth.txt", 6000),
        "6,000 runs of dcgmi diag": repeated("dcgmi.txt", 6000),
        "6,000 runs of nccl-tests": repeated("nccl-tests.txt", 6000),
        "ten hours of nvidia-smi -l 1 on two GPUs": repeated("table.txt", 36_000),
        "the same as CSV": repeated("query.csv", 36_000, head_lines=1),
        "500,000 records of gpu-burn on eight GPUs": burn(500_000),
    }
    for name, pieces in files.items():
        with tempfile.NamedTemporaryFile("w") as file:
            file.writelines(pieces)
            file.flush()
            child = subprocess.Popen([sys.argv[1], "report", file.name, "--format", "line"])
            usage = os.wait4(child.pid, 0)[2]
            seconds = usage.ru_utime + usage.ru_stime
            print(f"{name}: {seconds:.2f} s of CPU time, {usage.ru_maxrss / 1024:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
