"""Synthetic jobs for `gpuvet watch`. The loads have the values that an H200 showed, and all else is made up."""

import copy
import json
from typing import ClassVar

from machine import GIB, gpu_uuid


def load(active, sm, tensor, memory, power_w, clock_mhz=1980, temperature_c=60, **throttling):
    sample = {"active": active, "sm": sm, "tensor": tensor, "memory": memory, "power_w": power_w}
    sample |= {"clock_mhz": clock_mhz, "temperature_c": temperature_c, "throttling": throttling}
    return sample | {"floating_point": 0, "pcie_generation": 5, "pcie_width": 16}


GEMM = load(99, 96, 93, 16, 689, clock_mhz=1485, sw_power_cap=1)
COPY = load(100, 99, 0, 88, 649)
TRAINING = load(99, 93, 18, 43, 592)
DECODING = load(24, 9, 0.4, 9, 171)
SPIN = load(100, 1.4, 0, 0, 124)
IDLE = load(0, 0, 0, 0, 118)


def mix(share, one, other):
    """`one` for this share of each sample, and `other` for the rest. The clock is that of `one`."""
    averaged = ("active", "sm", "tensor", "memory", "power_w")
    mixed = {name: share * one[name] + (1 - share) * other[name] for name in averaged}
    return one | mixed | {"throttling": {reason: share * part for reason, part in one["throttling"].items()}}


class Watch:
    """A recording of 30 samples of one second. GPU n runs pid 4000 + n, which is rank 8 + n of 16."""

    idle_reports: ClassVar = {}

    def __init__(self, machine, work, gpus=8):
        self.machine = machine
        if gpus not in self.idle_reports:
            self.idle_reports[gpus] = machine.passive()
        self.report = copy.deepcopy(self.idle_reports[gpus]) | {"seconds": 30}
        self.processes = [
            {"pid": 4000 + n, "job": 1, "rank": 8 + n, "ranks": 16, "readable": True} for n in range(gpus)
        ]
        self.samples = [
            {
                "at": second + 1,
                "seconds": 1,
                "gpus": [copy.deepcopy(work) | {"pids": [4000 + n]} for n in range(gpus)],
                "processes": [{"pid": 4000 + n} for n in range(gpus)],
            }
            for second in range(30)
        ]
        self.recording = {"gpus": [gpu_uuid(n) for n in range(gpus)], "processes": self.processes}
        self.report["watch"] = self.recording | {"samples": self.samples}

    def run(self, work, gpus=None, start=0, end=30):
        for sample in self.samples[start:end]:
            for index, gpu in enumerate(sample["gpus"]):
                gpu.update(work if gpus is None or index in gpus else {})
        return self

    def host(self, gpus=None, start=0, end=30, **measurements):
        for sample in self.samples[start:end]:
            for process in sample["processes"]:
                process.update(measurements if gpus is None or process["pid"] - 4000 in gpus else {})
        return self

    def end(self, gpus, at):
        for sample in self.samples[at:]:
            sample["processes"] = [each for each in sample["processes"] if each["pid"] - 4000 not in gpus]
        return self.run(IDLE | {"pids": []}, gpus, start=at)

    def unrelated(self):
        for process in self.processes:
            process.update(job=process["pid"], rank=0, ranks=1)
        return self

    def neighbour(self, gpu, activity):
        self.processes.append({"pid": 77, "job": 2, "readable": True})
        for sample in self.samples:
            sample["gpus"][gpu]["pids"].append(77)
            sample["processes"][gpu]["gpu_active"] = 99 - activity
            sample["processes"].append({"pid": 77, "gpu_active": activity})
        return self

    def ras(self, per_second, late=lambda second: []):
        for second, sample in enumerate(self.samples):
            sample["ras"] = [{"job": 1, "launched": 100 + per_second * second, "late": late(second)}]
        return self

    def xid(self, gpu, code, at):
        self.report["watch"].setdefault("xids", []).append({"gpu": gpu, "code": code, "at": at})
        return self

    def gpu(self, index, part, **facts):
        self.report["node"]["gpus"][index].setdefault(part, {}).update(facts)
        return self

    def without_gpm(self):
        for sample in self.samples:
            for gpu in sample["gpus"]:
                del gpu["sm"], gpu["tensor"], gpu["floating_point"]
        return self

    def judge(self):
        return self.machine.gpuvet.report("report", "-", input=json.dumps(self.report))


def start_job(machine, work, gpus=None, pids=None):
    """Gives the test NVML a steady load, and the machine's /proc a process with torchrun's variables for each GPU."""
    for index in range(len(machine.gpus)) if gpus is None else gpus:
        pid = pids[index] if pids else 4000 + index
        machine.gpus[index] |= {
            "Gpm:1": work["active"],
            "Gpm:2": work["sm"],
            "Gpm:5": work["tensor"],
            "Gpm:10": work["memory"],
            "UtilizationRates": [round(work["active"]), round(work["memory"])],
            "PowerUsage": round(1000 * work["power_w"]),
            "ClockInfo:1": work["clock_mhz"],
            "Temperature:0": work["temperature_c"],
            "CurrentClocksThrottleReasons": 4 if "sw_power_cap" in work["throttling"] else 0,
            "Compute": [[pid, 60 * GIB]],
        }
        if not pids:
            variables = f"RANK={8 + index}\0WORLD_SIZE=16\0MASTER_PORT=29500\0NCCL_RAS_ENABLE=0\0HF_TOKEN=hunter2\0"
            machine.write(f"proc/{pid}/environ", variables.encode())
            machine.write(f"proc/{pid}/comm", "python3")


def answer(report):
    job = report["job"]
    return job["state"], job["cause"], job["ranks"]
