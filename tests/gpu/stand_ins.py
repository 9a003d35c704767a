#!/usr/bin/env python3
"""Runs the code of other GPUs on a Hopper GPU, which can compile the PTX of every older architecture.

    tests/gpu/stand_ins.py build build build/stand-ins --cuda12 .deps/toolchain/bin/nvcc     needs no GPU
    tests/gpu/stand_ins.py run build/stand-ins

`build` compiles only the kernels again, and links them with the host code of a finished build. `run` judges correctness
alone, because the rates are those of neither GPU.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ARCHITECTURES = (70, 75, 80, 89)
WRAPPED = ("cudaGetDeviceProperties", "cudaGetDeviceProperties_v2", "cudaMemGetInfo", "cudaLaunchKernelExC", "dlopen")
SPEED_CODES = {"compute.slow", "memory.slow", "link.slow", "burn.sagging", "clock.low", "cores.slow"}
SKIPPED = "link.peer,collective,host.memory,memory.unified"
STANDARD = ("--level", "standard", "--skip", SKIPPED)
PLANTED = ("--level", "standard", "--skip", f"{SKIPPED},burn", "--plant", "wrong")
# The shared memory of a block on the V100, T4, A100 and L4.
SHARED_KIB = {70: 96, 75: 64, 80: 163, 89: 99}


def kernel_commands(build: Path) -> list[list[str]]:
    listed = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "gpuvet"], text=True).splitlines()
    commands = [shlex.split(line) for line in listed if " -x cu " in line]
    # Without any launcher before nvcc.
    return [words[next(n for n, word in enumerate(words) if word.endswith("nvcc")) :] for words in commands]


def compile_ptx(command: list[str], build: Path, folder: Path, architecture: int, nvcc: str | None) -> Path:
    source = command[command.index("-c") + 1]
    output = folder / f"{architecture}-{re.sub(r'[^a-z_]', '-', source).strip('-')}.o"
    options = [word for word in command[1:] if re.match(r"-(D|I|O|std|-fmad|Xcompiler|Xfatbin|Wno)", word)]
    target = f"-gencode=arch=compute_{architecture},code=compute_{architecture}"
    # Another toolkit may bring a host compiler of its own, which is not that of the build.
    compiler = [nvcc, "-ccbin", str(shutil.which("g++"))] if nvcc else command[:1]
    subprocess.run([*compiler, *options, target, "-c", source, "-o", output], cwd=build, check=True)
    return output


def link(build: Path, objects: list[Path], program: Path) -> None:
    """Objects that stand before the archives replace their members."""
    last = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "gpuvet"], text=True).splitlines()[-1]
    words = shlex.split(last.split(" && ")[1])
    at = words.index("-o")
    words[at : at + 2] = [*map(str, objects), "-o", str(program), "-s", *(f"-Wl,--wrap={name}" for name in WRAPPED)]
    subprocess.run(words, cwd=build, check=True)


def build_all(build: Path, folder: Path, cuda12: str | None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    commands, shim = kernel_commands(build), folder / "shim.o"
    source = Path(__file__).with_name("stand_in_shim.cpp")
    subprocess.run([commands[0][0], "-Xcompiler=-fPIC", "-c", source, "-o", shim], check=True)
    link(build, [shim], folder / "gpuvet-native")
    for architecture in ARCHITECTURES:
        nvcc = cuda12 if architecture == 70 else None  # CUDA 13 has dropped Volta
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [pool.submit(compile_ptx, command, build, folder, architecture, nvcc) for command in commands]
        link(build, [shim, *(job.result() for job in jobs)], folder / f"gpuvet-{architecture}")


def holds(name: str, program: Path, flags: tuple[str, ...], expected: str, **settings: int) -> bool:
    """`expected` is "correct", "planted" where every verifier must fail, or the code of the one finding."""
    variables = os.environ | {f"STAND_IN_{key.upper()}": str(value) for key, value in settings.items()}
    started = time.monotonic()
    done = subprocess.run([program, "run", *flags, "--format", "json"], env=variables, capture_output=True, text=True)
    report = json.loads(done.stdout)
    alarms = [f for f in report["findings"] if f["severity"] != "info" and f["code"] not in SPEED_CODES]
    verified = [(r["check"], m) for r in report["results"] for m in r["metrics"] if "verification" in m]
    if expected == "planted":
        problems = [f"{check}.{m['name']} missed the fault" for check, m in verified if not m["verification"]["wrong"]]
        problems += [incident["detail"] for incident in report["incidents"]]
    else:
        problems = [f"{f['code']}: {f['message']}" for f in alarms if f["code"] != expected]
        problems += [f"no {expected}"] * (expected != "correct" and not alarms)
    problems += ["nothing was verified"] * (not verified)
    outcome = "FAILED: " + "; ".join(problems) if problems else "ok"
    print(f"{name}: {len(verified)} verified results, {time.monotonic() - started:.0f} s, {outcome}", flush=True)
    return not problems


def run_all(folder: Path) -> bool:
    outcomes = []
    for architecture in ARCHITECTURES:
        program, shared = folder / f"gpuvet-{architecture}", SHARED_KIB[architecture]
        name = f"compute_{architecture} with {shared} KiB of shared memory"
        outcomes.append(holds(name, program, (*STANDARD, "--duration", "2s"), "correct", shared_kib=shared))
        outcomes.append(holds(f"{name}, faults injected", program, PLANTED, "planted", shared_kib=shared))
    native, burn = folder / "gpuvet-native", ("--only", "burn", "--duration", "2s")
    outcomes += [
        holds("99 KiB of shared memory", native, ("--only", "compute.cores"), "correct", shared_kib=99),
        holds("1.5 GiB of free memory", native, (), "correct", free_mib=1536),
        holds("a burn in 1.5 GiB", native, burn, "correct", free_mib=1536),
        holds("a burn whose kernels need a large stack", native, burn, "correct", stack_bytes=14400),
        holds("cuBLASLt loads in twice the timeout", native, ("--timeout", "3s"), "correct", load_seconds=6),
        holds("cuBLASLt never loads", native, ("--timeout", "2s"), "run.slow_load", load_seconds=100),
    ]
    return all(outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    builder = commands.add_parser("build")
    builder.add_argument("build", type=Path)
    builder.add_argument("folder", type=Path)
    builder.add_argument("--cuda12", metavar="NVCC", help="for compute_70, where the build uses CUDA 13")
    commands.add_parser("run").add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "run":
        sys.exit(0 if run_all(arguments.folder.resolve()) else 1)
    build_all(arguments.build, arguments.folder.resolve(), arguments.cuda12 and os.path.abspath(arguments.cuda12))


if __name__ == "__main__":
    main()
