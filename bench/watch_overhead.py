"""Measures what `gpuvet watch` costs: how much it slows a job, and its own CPU time.

usage: python3 bench/watch_overhead.py build slowdown [PAIRS]     needs a GPU and PyTorch
       python3 bench/watch_overhead.py build cpu                  eight GPUs of the test NVML; run `make test` first

For the slowdown, one job runs throughout. Each pair has a run with a watch and a run without, in random order, so that
heat and drift cancel out. A run is short, so the watch samples faster in it than a long watch does.
"""

import importlib
import math
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

TESTS = Path(__file__).parent.parent / "tests"
START_SECONDS, RUN_SECONDS, RAMP_SECONDS, CPU_SECONDS = 0.5, 1.5, 8, 16


def start_watch(program: Path, *flags: Any, env: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
    return subprocess.Popen([program, "watch", *flags], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def cpu_seconds(pid: int) -> float:
    """Of the process and its workers, from the kernel's CPU clock of each."""
    workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return time.clock_gettime(~pid << 3 | 2) + sum(cpu_seconds(int(worker)) for worker in workers)


def steady_cpu_percent(watch: subprocess.Popen[bytes]) -> float:
    time.sleep(RAMP_SECONDS)
    before = cpu_seconds(watch.pid)
    time.sleep(CPU_SECONDS)
    used = cpu_seconds(watch.pid) - before
    watch.send_signal(signal.SIGINT)
    watch.wait()
    return 100 * used / CPU_SECONDS


def timed_run(program: Path, watched: bool) -> tuple[float, float]:
    watch = start_watch(program) if watched else None
    time.sleep(START_SECONDS if watch else 0.1)
    start = time.monotonic()
    time.sleep(RUN_SECONDS)
    end = time.monotonic()
    if watch:
        watch.send_signal(signal.SIGINT)
        watch.wait()
    return start, end


def step_seconds(steps: list[float], run: tuple[float, float]) -> float:
    within = [at for at in steps if run[0] <= at <= run[1]]
    return (within[-1] - within[0]) / (len(within) - 1)


def measure_slowdown(program: Path, job: Any, name: str, pairs: int) -> None:
    runs = [{watched: timed_run(program, watched) for watched in random.sample([True, False], 2)} for _ in range(pairs)]
    steps = job.step_times()
    losses = [100 * (step_seconds(steps, pair[True]) / step_seconds(steps, pair[False]) - 1) for pair in runs]
    error = 2 * statistics.stdev(losses) / math.sqrt(pairs)
    print(
        f"{name}: {statistics.mean(losses):+.2f}% slower, +-{error:.2f} (two standard errors), "
        f"median {statistics.median(losses):+.2f}%, {pairs} pairs; the target is 0.5%",
        flush=True,
    )


def on_a_gpu(program: Path, folder: Path, pairs: int) -> None:
    sys.path.append(str(TESTS / "gpu"))
    # The job that launches 1,000 tiny kernels a step is the most sensitive to the driver's locks, and the noisiest.
    counts = {"transformer": pairs // 3, "launches": pairs}
    jobs = {name: importlib.import_module("jobs").Job(name, folder / name) for name in counts}
    try:
        for name, job in jobs.items():
            with job:
                if name == "transformer":
                    print(f"CPU for one GPU: {steady_cpu_percent(start_watch(program)):.3f}% of a core", flush=True)
                measure_slowdown(program, job, name, counts[name])
    finally:
        for job in jobs.values():
            job.end()


def on_the_test_nvml(program: Path, folder: Path) -> None:
    sys.path.append(str(TESTS / "cli"))
    built = SimpleNamespace(build=program.parents[1], env=dict(os.environ))
    server = importlib.import_module("machine").Machine(folder, built, 8)
    watches = importlib.import_module("watches")
    # Real processes, so that reading /proc costs what it really does.
    ranks = [
        subprocess.Popen(["sleep", "60"], env={"RANK": str(rank), "WORLD_SIZE": "8", "NCCL_RAS_ENABLE": "0"})
        for rank in range(8)
    ]
    for rank in ranks:
        (server.root / "proc" / str(rank.pid)).symlink_to(f"/proc/{rank.pid}")
    watches.start_job(server, watches.GEMM, pids=[rank.pid for rank in ranks])
    percent = steady_cpu_percent(start_watch(program, *server.flags(), env=built.env))
    for rank in ranks:
        rank.kill()
    print(f"CPU for eight GPUs, without the driver's share: {percent:.2f}% of a core; the target is 2% with it")


def main() -> None:
    program = Path(sys.argv[1]).resolve() / "bin/gpuvet"
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[2] == "cpu":
            on_the_test_nvml(program, Path(folder))
        else:
            on_a_gpu(program, Path(folder), int(sys.argv[3]) if len(sys.argv) > 3 else 36)


if __name__ == "__main__":
    main()
