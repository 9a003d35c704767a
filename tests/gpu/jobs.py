"""Starts and ends the jobs of watched_job.py."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

SCRIPT = Path(__file__).with_name("watched_job.py")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Job:
    """It loads its libraries at once, and uses the GPU within a `with` block."""

    def __init__(self, kind, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        environments = [{}]
        if kind.endswith("-rank"):
            shared = {"WORLD_SIZE": 4, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "NCCL_IB_DISABLE": 1}
            shared |= {"NCCL_SOCKET_IFNAME": "lo", "NCCL_RAS_ADDR": f"127.0.0.1:{free_port()}"}
            environments = [shared | {"RANK": rank} for rank in range(4)]
        self.processes = [
            subprocess.Popen(
                [sys.executable, SCRIPT, kind, folder],
                env=os.environ | {"OMP_NUM_THREADS": "1"} | {name: str(value) for name, value in more.items()},
                start_new_session=True,
            )
            for more in environments
        ]

    def wait_for(self, name):
        deadline = time.monotonic() + 90
        while not (self.folder / name).exists():
            assert time.monotonic() < deadline and all(process.poll() is None for process in self.processes)
            time.sleep(0.05)

    def step_times(self):
        return [float(line) for line in (self.folder / "steps").read_text().split()]

    def __enter__(self):
        (self.folder / "go").touch()
        self.wait_for("ready")
        return self

    def __exit__(self, *_):
        self.end()

    def end(self):
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError):
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        for process in self.processes:
            process.wait()
