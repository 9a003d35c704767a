"""Times gpuvet compare on synthetic fleets of eight-GPU servers. It needs no GPU, and 4 GB of temporary files.

usage: python3 bench/fleet_compare.py build
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def compare(program: Path, folder: Path) -> str:
    os.sync()
    start = time.monotonic()
    process = subprocess.Popen([program, "compare", folder, "--format", "json"], stdout=subprocess.PIPE)
    assert process.stdout is not None
    output = process.stdout.read()
    usage = os.wait4(process.pid, 0)[2]
    seconds, found = time.monotonic() - start, json.loads(output)
    blamed = [finding["hosts"] for finding in found["findings"]]
    cost = f"{seconds:.1f} s ({usage.ru_utime:.1f} s of user time), {usage.ru_maxrss / 1024:.0f} MiB"
    return f"{len(found['hosts'])} reports: {cost}; blamed {blamed}"


def write_page(program: Path, folder: Path) -> str:
    page = folder.parent / "acceptance.html"
    command = [str(program), "compare", str(folder), "--expect", "8x H100 SXM", "--roster", "node[0000-0999]"]
    start = time.monotonic()
    process = subprocess.Popen([*command, "--format", "html", "--to", str(page)])
    usage = os.wait4(process.pid, 0)[2]
    cost = f"{time.monotonic() - start:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU time)"
    return f"Their acceptance document: {cost}, {page.stat().st_size / 1e6:.2f} MB"


def main() -> None:
    build, tests = Path(sys.argv[1]).resolve(), Path(__file__).parent.parent / "tests"
    os.environ["GPUVET_BUILD"] = str(build)
    sys.path += [str(tests), str(tests / "cli")]
    fleet, machine, runner = map(importlib.import_module, ("fleet", "machine", "conftest"))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        report = fleet.measured(machine.Machine(folder, runner.Gpuvet(), 8)).judge()
        first = fleet.write_fleet(folder / "all", report, 1000, noise=0.01)
        # Laid out as gpuvet writes them. The 18th has one GPU whose memory is 10% slow.
        texts = []
        for number, file in enumerate(sorted(first.iterdir())):
            own = json.loads(file.read_text())
            fleet.scale(own, "memory.bandwidth", 0.9 if number == 17 else 1, 3)
            file.write_text(json.dumps(own, indent=2))
            texts.append(file)
        print(compare(build / "bin/gpuvet", first), "(target 1.5 s)", flush=True)
        print(write_page(build / "bin/gpuvet", first), "(target 3 s, 5 MB)", flush=True)
        for rack in range(1, 10):
            for file in texts:
                text = file.read_text().replace('"hostname": "node', f'"hostname": "rack{rack}-')
                (first / f"{rack}-{file.name}").write_text(text)
        print(compare(build / "bin/gpuvet", first), "(target: ten times as long, 500 MiB)")


if __name__ == "__main__":
    main()
