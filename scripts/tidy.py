"""Runs clang-tidy on every unit of a build, CUDA included, but for nanobind's own.

usage: python3 scripts/tidy.py BUILD_FOLDER
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC_HEADERS = subprocess.check_output(["gcc", "-print-file-name=include"], text=True).strip()


def clang_flags(command: str, source: str) -> list[str]:
    """What clang needs of a g++ or nvcc command line."""
    words = shlex.split(re.sub(r"-isystem[ =]", "-isystem", command))
    flags = ["-std=c11" if source.endswith(".c") else "-std=c++20"]
    flags += [word for word in words if word.startswith(("-I", "-D", "-isystem"))]
    # The sanitizers' headers are g++'s, and RapidJSON 1.1.0 has a template that is never used and does not compile.
    flags += [f"-idirafter{GCC_HEADERS}", "-fdelayed-template-parsing", "-Wno-delayed-template-parsing-in-cxx20"]
    if source.endswith(".cu"):
        flags += ["-include", "scripts/tidy_cuda.h"]

        toolkit = next(path.parent for word in flags if (path := Path(word[8:])).joinpath("cuda.h").exists())
        flags += ["-xcuda", "--cuda-host-only", "--cuda-gpu-arch=sm_90", "-nocudalib", "-Wno-unknown-cuda-version"]
        flags += [f"--cuda-path={toolkit}", f"-isystem{toolkit}/include/cccl"]
    return flags


def tidy(unit: dict[str, str]) -> bool:
    command = ["clang-tidy-22", "--quiet", "--config-file=.clang-tidy", unit["file"], "--"]
    done = subprocess.run(command + clang_flags(unit["command"], unit["file"]), capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    units = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    units = [unit for unit in units if "/nanobind/src/" not in unit["file"] and "/nanobind-" not in unit["file"]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = list(pool.map(tidy, units))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} units are clean")
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
