"""A node with the Slurm scripts, and no Slurm."""

import shlex
import shutil
import subprocess
from pathlib import Path

from machine import gpu_address

DEPLOY = Path(__file__).parents[2] / "deploy"
FAULT = {"RemappedRows": [0, 0, 0, 1]}
FINDING = "FAIL: GPU 3: a fault [gpu.lost]"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


class Node:
    """The Slurm scripts as installed, among stand-ins that record their arguments."""

    def __init__(self, folder):
        self.folder = shutil.copytree(DEPLOY / "slurm", folder / "installed")
        self.path = f"{self.folder}:/usr/bin:/bin"
        self.configure(f"PATH={shlex.quote(self.path)}")
        self.program("scontrol", "echo 'NodeName=n1'; echo '   State=IDLE'")
        self.program("logger", "")
        self.program("sinfo", "exit 1")
        self.configure(f"STATE={shlex.quote(str(folder / 'state'))}")
        self.configure(f"DRIVER_GPUS={shlex.quote(str(self.folder / 'gpus'))}")
        self.number_gpus(range(8))

    def number_gpus(self, minors, last_model="H100"):
        """What the driver shows in /proc: each GPU's minor number, in PCI order."""
        shutil.rmtree(self.folder / "gpus", ignore_errors=True)
        for index, minor in enumerate(minors):
            (folder := self.folder / "gpus" / gpu_address(index)).mkdir(parents=True)
            model = last_model if index == len(minors) - 1 else "H100"
            (folder / "information").write_text(f"Model: \t\t {model}\nDevice Minor: \t {minor}\n")

    def configure(self, line):
        with open(self.folder / "gpuvet.conf", "a") as file:
            print(line, file=file)

    def program(self, name, body):
        file = self.folder / name
        file.write_text(f'#!/bin/bash\nprintf "%s\\0" "$@" >>"$0.calls"\necho >>"$0.calls"\n{body}\n')
        file.chmod(0o755)

    def answer(self, line, status):
        self.program("gpuvet", f"printf '%s\\n' {shlex.quote(line)}; exit {status}")

    def attach(self, machine):
        names = machine.gpuvet.env.keys() & {"LD_LIBRARY_PATH", "FAKE_NVML", "QEMU_LD_PREFIX"}
        exports = "".join(f"{name}={shlex.quote(machine.gpuvet.env[name])} " for name in names)
        self.program("gpuvet", f'{exports}exec {shlex.quote(str(machine.gpuvet.program))} "$@"')
        self.configure(f"FLAGS=({shlex.join(map(str, machine.flags()))})")

    def calls(self, name):
        file = self.folder / f"{name}.calls"
        return [line.split("\0")[:-1] for line in file.read_text().splitlines()] if file.exists() else []

    def drains(self):
        return [call[1:] for call in self.calls("scontrol") if call[0] == "update"]

    def runs(self):
        return [call for call in self.calls("gpuvet") if call[0] == "run"]

    def flag(self, name):
        call = self.runs()[-1]
        return call[call.index(name) + 1] if name in call else None

    def __call__(self, script, *arguments, **env):
        env = {"SLURMD_NODENAME": "n1", "SLURM_JOB_GPUS": "3", "SLURM_JOB_ID": "7"} | env
        return run(self.folder / script, *arguments, env=env, cwd=self.folder)
