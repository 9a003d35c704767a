"""Times gpuvet why on a synthetic log of 4,096 ranks and on synthetic flight-recorder dumps. It needs no GPU.

usage: python3 bench/failed_job.py build/bin/gpuvet [--torchfrtrace PATH] [--peer-ranks N]
With PyTorch's torchfrtrace, it times that too, on the same files as gpuvet.
"""

import argparse
import os
import pickle
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

RANKS, CULPRIT, GROUP, START = 4096, 2741, 8, datetime(2026, 3, 9)
LOG_BYTES, DUMP_RANKS, ENTRIES, STUCK = 10**9, 1024, 2000, 29


def nccl_line(rank: int, text: str) -> str:
    return f"{rank:4}: node{rank // 8:03}:{9000 + rank}:{9900 + rank} [{rank % 8}] NCCL INFO {text}\n"


def torch_line(rank: int, now: datetime, level: str, text: str) -> str:
    return f"{rank:4}: [rank{rank}]:[{level}{now:%-m%d %H:%M:%S}.123456789 ProcessGroupNCCL.cpp:632] {text}\n"


def start_lines(rank: int) -> Iterator[str]:
    """Each rank sets up the communicator of the job, and four of its parallel groups."""
    yield nccl_line(rank, f"Bootstrap: Using ib0:10.1.{rank // 2048}.{rank // 8 % 256}<0>")
    for size in RANKS, 512, 64, 8, 8:
        place = f"rank {rank % size} nranks {size} cudaDev {rank % 8} nvmlDev {rank % 8} busId {rank % 8 + 1}b000"
        yield nccl_line(rank, f"ncclCommInitRankConfig comm 0x55d0 {place} commId 0x5be1 - Init START")
        for channel in range(16):
            yield nccl_line(rank, f"Channel {channel:02}/0 : {rank}[0] -> {rank + 1}[1] [send] via NET/IB/3/GDRDMA")
        yield nccl_line(rank, f"ncclCommInitRankConfig comm 0x55d0 {place} commId 0x5be1 - Init COMPLETE")


def step_lines(rank: int, step: int, now: datetime) -> str:
    """Every rank logs every step, and some lines have words that gpuvet looks for."""
    if (rank + step) % 10 == 0:
        return torch_line(rank, now, "W", "Warning: a batch was padded, which may raise the error (function pad)")
    return f"{rank:4}: [{now}] step {step:6} | loss 2.{step:04} | grad norm 0.713 | lr 3.0e-04 | 4120 tokens/s\n"


def end_lines(rank: int, now: datetime) -> Iterator[str]:
    work = "WorkNCCL(SeqNum=48211, OpType=ALLREDUCE, NumelIn=64, NumelOut=64, Timeout(ms)=600000)"
    caught = f"[Rank {rank}] Watchdog caught collective operation timeout: {work} ran for 600041 milliseconds"
    group = f"[PG ID 0 PG GUID 0(default_pg) Rank {rank}]"
    yield torch_line(rank, now, "E", caught)
    yield torch_line(rank, now, "E", f"{group} PG status: last enqueued work: 48211, last completed work: 48210")
    yield torch_line(rank, now, "E", f"{group} Process group watchdog thread terminated with exception: {caught}")
    for frame in range(12):
        yield f"{rank:4}: frame #{frame}: c10::Error::Error(c10::SourceLocation) + 0x96 (0x7f1c3a in libc10.so)\n"
    yield f"srun: error: node{rank // 8:03}: task {rank}: Aborted (core dumped)\n"


def write_log(path: Path) -> None:
    with path.open("w") as file:
        for rank in range(RANKS):
            file.writelines(start_lines(rank))
        step, now = 0, START
        while file.tell() < LOG_BYTES:
            step, now = step + 1, now + timedelta(seconds=5)
            file.write("".join(step_lines(rank, step, now) for rank in range(RANKS)))
        file.write(torch_line(CULPRIT, now, "E", "CUDA error: uncorrectable ECC error encountered"))
        for rank in range(RANKS):
            if rank != CULPRIT:
                file.writelines(end_lines(rank, now + timedelta(seconds=600)))


def dump_entry(number: int, group: tuple[str, str], done: bool) -> dict[str, object]:
    created = 1_773_014_400 * 10**9 + number * 10**8
    return {
        "frames": [],
        "record_id": number,
        "pg_id": 1 + number % 2,
        "process_group": group,
        "thread_name": "pt_autograd_0",
        "thread_id": "140482508224192",
        "collective_seq_id": 1 + number // 2,
        "p2p_seq_id": 0,
        "op_id": 1 + number // 2,
        "profiling_name": "nccl:all_reduce",
        "time_created_ns": created,
        "input_sizes": [[4096, 5120]],
        "input_dtypes": ["BFloat16"],
        "output_sizes": [[4096, 5120]],
        "output_dtypes": ["BFloat16"],
        "state": "completed" if done else "scheduled",
        "time_discovered_started_ns": None,
        "time_discovered_completed_ns": created + 10**7 if done else None,
        "retired": done,
        "timeout_ms": 600_000,
        "is_p2p": False,
    }


def write_dumps(folder: Path, ranks: int) -> None:
    """Collectives alternate between a tensor-parallel and a data-parallel group. One rank stops early."""
    folder.mkdir()
    for rank in range(ranks):
        row, column = divmod(rank, GROUP)
        groups = [(str(1 + row), "TENSOR_PARALLEL"), (str(1 + ranks + column), "DATA_PARALLEL")]
        members = [range(row * GROUP, (row + 1) * GROUP), range(column, ranks, GROUP), range(ranks)]
        config = {
            name: {"name": name, "desc": description, "ranks": str(list(own))}
            for (name, description), own in zip([*groups, ("0", "default_pg")], members, strict=True)
        }
        finished = ENTRIES - 1 - (row == STUCK // GROUP)
        count = finished if rank == STUCK else ENTRIES
        entries = [dump_entry(number, groups[number % 2], number < finished) for number in range(count)]
        content = {"version": "2.10", "pg_config": config, "pg_status": {}, "entries": entries}
        (folder / f"trace_{rank}").write_bytes(pickle.dumps(content, 2))


def timed(name: str, command: list[str], expected: str) -> float:
    """Prints the times and the memory, and returns the CPU time."""
    start = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    output = child.stdout.read() if child.stdout else ""
    usage = os.wait4(child.pid, 0)[2]
    wall, cpu = time.monotonic() - start, usage.ru_utime + usage.ru_stime
    if expected not in output:
        raise SystemExit(f"{name}: the answer lacks '{expected}':\n{output[-2000:]}")
    print(f"{name}: {wall:.2f} s, {cpu:.2f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB", flush=True)
    return cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpuvet")
    parser.add_argument("--torchfrtrace")
    parser.add_argument("--peer-ranks", type=int, default=128)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        log, dumps, few = (Path(scratch) / name for name in ("job.out", "dumps", "few"))
        write_log(log)
        timed(f"a log of 1 GB and {RANKS} ranks", [flags.gpuvet, "why", str(log)], f"hardware. Rank {CULPRIT} ")
        log.unlink()
        write_dumps(dumps, DUMP_RANKS)
        timed(f"dumps of {DUMP_RANKS} ranks", [flags.gpuvet, "why", str(dumps)], f"program. Rank {STUCK} ")
        if flags.torchfrtrace:
            write_dumps(few, flags.peer_ranks)
            own = timed(f"dumps of {flags.peer_ranks} ranks", [flags.gpuvet, "why", str(few)], f"Rank {STUCK} ")
            timed("torchfrtrace's start alone", [flags.torchfrtrace, "--help"], "usage")
            peer = timed("torchfrtrace", [flags.torchfrtrace, "--prefix", "trace_", str(few)], str(STUCK))
            print(f"torchfrtrace takes {peer / own:.0f} times the CPU time")


if __name__ == "__main__":
    main()
