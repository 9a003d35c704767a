"""Synthetic logs and dumps of jobs, in the layouts that PyTorch, NCCL and Slurm print."""

import pickle
from datetime import datetime, timedelta

# Seconds from the start to the fault, and how long a collective may wait.
FAULT, WAIT = 3000, 600
LOST_PEER = "NCCL error: remote process exited or there was a network error, NCCL version 2.27.3"


class SlurmLog:
    """The output of `srun --label`, with one task for each of four GPUs in a node."""

    def __init__(self, nodes=3, start=datetime(2026, 3, 9, 22, 10), shift=0):
        """`shift` moves the ranks to other nodes."""
        self.start, self.size, self.lines = start, 4 * nodes, []
        self.hosts = [f"node{(node + shift) % nodes + 1}" for node in range(nodes)]
        for rank in range(self.size):
            self.nccl(5, rank, f"NCCL INFO Bootstrap: Using ib0:{self.address(rank)}<0>")
            self.communicator(6, rank, "Init COMPLETE")

    def host(self, rank):
        return self.hosts[rank // 4]

    def address(self, rank):
        return f"192.0.2.{self.host(rank)[4:]}"

    def time(self, at):
        return self.start + timedelta(seconds=at)

    def say(self, rank, text):
        self.lines += [f"{rank:2}: {line}" for line in text.split("\n")]
        return self

    def nccl(self, at, rank, text):
        return self.say(rank, f"[{self.time(at)}] {self.host(rank)}:{700 + rank}:{900 + rank} [{rank % 4}] {text}")

    def communicator(self, at, rank, step):
        place = f"rank {rank} nranks {self.size} cudaDev {rank % 4} busId {rank % 4 + 1}b000"
        return self.nccl(at, rank, f"NCCL INFO comm 0x5e {place} - {step}")

    def train(self, first=20, last=FAULT):
        for at in range(first, last + 1, 10):
            self.say(0, f"{self.time(at)} step {at} loss 1.{at}")
        return self

    def torch(self, at, rank, text):
        return self.say(rank, f"[rank{rank}]:[E{self.time(at):%-m%d %H:%M:%S}.5 ProcessGroupNCCL.cpp:632] {text}")

    def raises(self, rank, error, caught=False):
        prefix = "" if caught else f"[rank{rank}]: "
        lines = ["Traceback (most recent call last):", '  File "train.py", line 9, in <module>', error]
        return self.say(rank, "\n".join(prefix + line for line in lines))

    def cuda_error(self, rank, error, at=FAULT):
        self.torch(at, rank, f"Process group watchdog thread terminated with exception: CUDA error: {error}")
        return self.exits(rank, "Aborted (core dumped)")

    def exits(self, rank, how="Exited with exit code 1"):
        self.lines.append(f"srun: error: {self.host(rank)}: task {rank}: {how}")
        return self

    def times_out(self, rank, sequence=812, operation="ALLREDUCE", at=FAULT + WAIT):
        work = f"WorkNCCL(SeqNum={sequence}, OpType={operation}, NumelIn=64, NumelOut=64, Timeout(ms)={WAIT}000)"
        text = f"[Rank {rank}] Watchdog caught collective operation timeout: {work} ran for {WAIT}012 milliseconds"
        return self.torch(at, rank, text)

    def others_wait(self, *gone, **details):
        others = [rank for rank in range(self.size) if rank not in gone]
        for rank in others:
            self.times_out(rank, **details)
        for rank in others:
            self.exits(rank, "Aborted (core dumped)")
        return self

    def cancelled(self, at, reason=""):
        self.lines.append(
            f"slurmstepd: error: *** STEP 90.0 ON node1 CANCELLED AT {self.time(at).isoformat()}{reason} ***"
        )
        return self

    def kernel(self, at, text):
        """A line of `dmesg -T`."""
        return f"[{self.time(at).ctime()}] {text}\n"

    def xid(self, at, rank, code, pid=1):
        return self.kernel(at, f"NVRM: Xid (PCI:{gpu_of(rank)[:-2]}): {code}, pid={pid}, name=python, details")

    def __str__(self):
        return "\n".join(self.lines) + "\n"


def gpu_of(rank):
    return f"0000:{rank % 4 + 1}b:00.0"


def entry(group, sequence, done=True, operation="all_reduce", elements=64, created=1_773_094_200):
    return {
        "pg_id": int(group),
        "process_group": (group, "undefined"),
        "collective_seq_id": sequence,
        "profiling_name": f"nccl:{operation}",
        "time_created_ns": created * 10**9,
        "input_sizes": [[elements]],
        "input_dtypes": ["Float"],
        "state": "completed" if done else "scheduled",
        "retired": done,
        "is_p2p": False,
    }


def dump(entries, groups, protocol=2):
    """`groups` gives the ranks of each process group, by name."""
    config = {name: {"name": name, "desc": "undefined", "ranks": str(list(ranks))} for name, ranks in groups.items()}
    return pickle.dumps({"version": "2.10", "pg_config": config, "pg_status": {}, "entries": entries}, protocol)
