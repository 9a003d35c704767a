"""A real Slurm with its own munge, on loopback and in a temporary folder. Its GPUs are the test NVML's."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from machine import Machine, gpu_uuid

PATH = f"{os.environ['PATH']}:/usr/sbin"
CONFIGURATION = """\
ClusterName=gpuvet
SlurmctldHost={host}({address})
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
{nodes}
PartitionName=gpu Nodes=ALL Default=YES
"""


def free_ports(address, count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((address, 0))).getsockname()[1] for _ in range(count)]


def stop(daemon):
    daemon.terminate()
    try:
        daemon.wait(10)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()


class Slurm:
    def __init__(self, folder, gpuvet, address, cleanup):
        self.folder, self.address, self.cleanup = folder, address, cleanup
        self.slurmds = {}
        self.machine = Machine(folder, gpuvet, 4)
        # Runs lock a GPU by its UUID, and the other tests may be running.
        for index, gpu in enumerate(self.machine.gpus):
            gpu["UUID"] = gpu_uuid(100 + index)
        self.scripts = shutil.copytree(gpuvet.root / "deploy/slurm", folder / "scripts")
        self.env = {name: gpuvet.env[name] for name in ("LD_LIBRARY_PATH", "FAKE_NVML", "XDG_CACHE_HOME")}
        self.env |= {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{self.scripts}:{gpuvet.build}/bin:{PATH}"}
        (self.scripts / "logger").write_text(f'#!/bin/sh\necho "$4" >>{folder}/syslog\n')
        (self.scripts / "logger").chmod(0o755)
        (folder / "syslog").touch()

    def start(self, *settings, nodes=1):
        """Boots node-7 and those after it, which all see the machine as it now is. The lines are for slurm.conf."""
        folder, host = self.folder, socket.gethostname().partition(".")[0]
        exports = shlex.join(f"{name}={value}" for name, value in self.env.items())
        flags = shlex.join(map(str, self.machine.flags()))
        (self.scripts / "gpuvet.conf").write_text(f"export {exports}\nFLAGS=({flags})\nSTATE={folder}/history/$NODE\n")
        names = [f"node-{7 + number}" for number in range(nodes)]
        port, *ports = free_ports(self.address, nodes + 1)
        lines = "\n".join(
            f"NodeName={name} NodeHostname={host} NodeAddr={self.address} Port={own} CPUs=4 RealMemory=1000 Gres=gpu:4"
            for name, own in zip(names, ports, strict=True)
        )
        facts = {"host": host, "address": self.address, "port": port, "nodes": lines, "user": getpass.getuser()}
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, **facts) + "\n".join([*settings, ""]))
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/nvidia[0-3]\n")
        for index in range(4):
            (folder / f"nvidia{index}").symlink_to(os.devnull)  # Slurm takes only character devices
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.daemon("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        self.wait((folder / "munge.socket").exists)
        self.daemon("slurmctld", "-D")
        self.wait(lambda: "Running as primary" in self.read("slurmctld.out"))
        for name in names:
            (folder / "history" / name).mkdir(parents=True)
            self.slurmds[name] = self.daemon("slurmd", "-D", "-N", name)
        self.cleanup.callback(self.end_jobs)
        self.wait(lambda: all(self.node(name)[0] in ("idle", "drained") for name in names))

    def daemon(self, name, *arguments):
        with open(self.folder / f"{name}.out", "a") as log:
            process = subprocess.Popen([name, *arguments], env=self.env, cwd=self.folder, stdout=log, stderr=log)
        self.cleanup.callback(stop, process)
        return process

    def boot(self, name):
        """Its slurmd comes back, and says that the node was rebooted."""
        stop(self.slurmds[name])
        self.slurmds[name] = self.daemon("slurmd", "-D", "-b", "-N", name)

    def end_jobs(self):
        self("scancel", "--partition=gpu")
        self.wait(lambda: not self("squeue", "--noheader").stdout)

    def read(self, name):
        return (self.folder / name).read_text()

    def wait(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            if time.monotonic() > deadline:
                pytest.fail("".join(f"{log.name}:\n{log.read_text()}" for log in self.folder.glob("*.out")))
            time.sleep(0.1)

    def node(self, name="node-7"):
        """Its state, and its reason."""
        return tuple(
            self("sinfo", "--noheader", "--Node", f"--nodes={name}", "--format=%T|%E").stdout.strip().split("|", 1)
        )

    def script(self, name, node="node-7"):
        """Starts it as a timer on that node would."""
        self.machine.flags()
        return subprocess.Popen(
            [self.scripts / name], env=self.env | {"SLURMD_NODENAME": node}, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, *command):
        return subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=90)


@pytest.fixture
def slurm(gpuvet):
    for program in ("munged", "slurmctld", "slurmd", "sbatch"):
        if not shutil.which(program, path=PATH):
            pytest.skip(f"{program} is not installed")
    # Slurm listens either everywhere, or on the address of the host's name.
    address = socket.gethostbyname(socket.gethostname())
    if not address.startswith("127."):
        pytest.skip("this host's name does not resolve to loopback")
    with ExitStack() as cleanup:
        # Not tmp_path: munge wants a socket that all can reach, and a socket's path must be short.
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        folder.chmod(0o755)
        yield Slurm(folder, gpuvet, address, cleanup)
