"""Whole healthy machines, for the simulation. All are synthetic, and none of their rates is a measurement of ours.

Names, PCI ids, sizes and limits are those of public nvidia-smi dumps where a comment names one, and otherwise of
NVIDIA's data sheets. Rates are the data sheet's, less what such GPUs usually lose.
"""

import shutil
from dataclasses import dataclass, field

from machine import DRIVER, gpu_address, gpu_bus
from wiring import WiredServer

NOT_SUPPORTED = {"error": 3}
KINDS = ("fp64", "fp32", "fp16", "int32", "tensor fp64", "tensor tf32", "tensor fp16", "tensor fp8", "tensor int8")


@dataclass
class Model:
    name: str
    device: int
    capability: int
    sms: int
    clock_mhz: int
    mebibytes: int
    bus_bits: int
    memory_mhz: int
    watts: int
    pcie_generation: int
    nvlinks: int
    memory_gb_per_s: float
    host_gb_per_s: float
    teraops: tuple  # in the order of KINDS; 0 for a type that it lacks
    answers: dict = field(default_factory=dict)


ECC_COUNTERS = [f"TotalEccErrors:{kind}:{span}" for kind in (0, 1) for span in (0, 1)]
NO_ECC = dict.fromkeys(["EccMode", "RemappedRows", *ECC_COUNTERS], NOT_SUPPORTED)
# fmt: off
# Azure/azurehpc's dump of eight A100s, and SuperBench's all-reduce on them.
A100 = Model("NVIDIA A100-SXM4-40GB", 0x20B0, 80, 108, 1410, 40536, 5120, 1215, 400, 4, 12, 1400, 25,
             (9.6, 19.3, 76, 19.2, 19, 130, 270, 0, 500), {"GpuFabricInfoV": NOT_SUPPORTED})
# examples/h100.json.
H100 = Model("NVIDIA H100 80GB HBM3", 0x2330, 90, 132, 1980, 81559, 5120, 2619, 700, 5, 18, 3200, 55,
             (33.2, 66.2, 132, 33.2, 60, 410, 800, 1500, 1400))
B200 = Model("NVIDIA B200", 0x2901, 100, 148, 1965, 183359, 7680, 3996, 1000, 5, 18, 6900, 55,
             (36.5, 73, 73, 36.5, 35, 900, 1780, 3400, 3000))
# The dump of a GB200 among the tests of NVIDIA's Kubernetes tools.
GB200 = Model("NVIDIA GB200", 0x2941, 100, 152, 2062, 189471, 7936, 3996, 1200, 5, 18, 7100, 190,
              (39.5, 79, 79, 39.5, 38, 950, 1850, 3600, 3300), {"C2cModeInfoV": 1, "GpuMaxPcieLinkGeneration": 6})
RTX5090 = Model("NVIDIA GeForce RTX 5090", 0x2B85, 120, 170, 2850, 32607, 512, 14001, 575, 5, 0, 1640, 53,
                (1.9, 119, 119, 60, 0, 118, 236, 700, 780), NO_ECC | {"MaxClockInfo:1": 3090})
RTX4090 = Model("NVIDIA GeForce RTX 4090", 0x2684, 89, 128, 2730, 24564, 384, 10501, 450, 4, 0, 930, 24,
                (1.37, 86, 86, 43.5, 0, 85, 170, 335, 600), NO_ECC | {"MaxClockInfo:1": 3105})
GB10 = Model("NVIDIA GB10", 0x2E12, 121, 48, 2418, 122570, 256, 8533, 140, 1, 0, 235, 58,
             (0.45, 29, 29, 14.5, 0, 45, 98, 190, 170), NO_ECC | {"MaxClockInfo:1": 3003, "CurrPcieLinkWidth": 1})
# fmt: on


class WholeMachine(WiredServer):
    """`bus_gb_per_s` is its all-reduce's."""

    def __init__(self, folder, gpuvet, model, gpus, bus_gb_per_s=0):
        super().__init__(folder, gpuvet, "nvswitch" if model.nvlinks else "pcie", gpus)
        self.model = model
        self.log_in()
        for index, gpu in enumerate(self.gpus):
            gpu |= {"Name": model.name, "PciIds": [model.device << 16 | 0x10DE, 0x123410DE]}
            gpu |= {"MemoryInfo": [model.mebibytes << 20, 0, 0], "MemoryBusWidth": model.bus_bits}
            gpu |= dict.fromkeys(["EnforcedPowerLimit", "PowerManagementDefaultLimit"], 1000 * model.watts)
            gpu |= dict.fromkeys(["CurrPcieLinkGeneration", "MaxPcieLinkGeneration"], model.pcie_generation)
            gpu |= {"MaxClockInfo:1": model.clock_mhz} | model.answers
            gpu |= {f"NvLinkState:{link}": NOT_SUPPORTED for link in range(model.nvlinks, 18)}
            self.set(gpu_address(index), "device", f"{model.device:#06x}")
        per_link = 43 if model.capability >= 100 else 22
        for link in (link for row in self.links for link in row):
            link |= {"gb_per_s": per_link * model.nvlinks, "access": model.nvlinks > 0}
        facts = ("capability", "sms", "clock_mhz", "mebibytes", "bus_bits", "memory_mhz")
        self.scenario |= {
            "cuda": {fact: getattr(model, fact) for fact in facts},
            "teraops": {kind: rate for kind, rate in zip(KINDS, model.teraops, strict=True) if rate},
            "memory_gb_per_s": model.memory_gb_per_s,
            "host_gb_per_s": model.host_gb_per_s,
            "bus_gb_per_s": bus_gb_per_s,
        }

    def run_fabric_manager(self, switches):
        for index in range(switches):
            path = f"pci0000:f{index}/0000:f{index}:00.0"
            self.add_function(path, "0x10de", "0x068000", "nvidia-nvswitch", 0, "0x22a3")
        self.write("proc/2210/comm", "nv-fabricmanage")
        return self

    def remove(self, *folders):
        for folder in folders:
            shutil.rmtree(self.root / folder)

    def virtualize(self, maker):
        self.write("proc/cpuinfo", "processor\t: 0\nflags\t\t: fpu hypervisor\n")
        self.write("sys/class/dmi/id/sys_vendor", maker)
        self.remove("sys/class/infiniband")


def dgx_a100(*place):
    return WholeMachine(*place, A100, 8, 230).run_fabric_manager(switches=6)


def dgx_h100(*place):
    return WholeMachine(*place, H100, 8, 470).run_fabric_manager(switches=4)


def hgx_b200(*place):
    """Its switches are not on the PCI bus. They are managed through a card with four slow InfiniBand functions."""
    machine = WholeMachine(*place, B200, 8, 720).run_fabric_manager(switches=0)
    for function in range(4):
        folder = machine.add_function(f"pci0000:05/0000:05:00.{function}", "0x15b3", "0x020700", "mlx5_core", 0)
        machine.link(f"sys/class/infiniband/mlx5_{8 + function}/device", folder)
        machine.set_port(8 + function, rate=100)
    return machine


def gb200_tray(*place):
    """Fabric Manager runs on the rack's switch trays."""
    return WholeMachine(*place, GB200, 4, 680)


def mixed_geforce(*place):
    """Each brand has its own VBIOS, power limit and clock. With no peer access, NCCL goes through host memory."""
    machine = WholeMachine(*place, RTX5090, 4, 4.9)
    machine.remove("sys/class/infiniband")
    brands = [(0x10DE, 575, 0.92), (0x1043, 600, 1.02), (0x1458, 600, 1), (0x1462, 575, 1)]
    for gpu, simulated, (maker, watts, speed) in zip(machine.gpus, machine.scenario["gpus"], brands, strict=True):
        gpu |= {"PciIds": [gpu["PciIds"][0], 0x5300 << 16 | maker], "VbiosVersion": f"98.02.2E.00.{maker % 256:02X}"}
        gpu |= dict.fromkeys(["EnforcedPowerLimit", "PowerManagementDefaultLimit"], 1000 * watts)
        simulated["speed"] = speed
    return machine


def cloud_vm(*place):
    """One GPU of a partitioned HGX board."""
    machine = WholeMachine(*place, H100, 1)
    machine.virtualize("QEMU")
    machine.gpus[0] |= {f"NvLinkState:{link}": 0 for link in range(18)}
    return machine


def dgx_spark(*place):
    """Its GPU shares the host's memory, of which the page cache holds nearly all that is not in use."""
    machine = WholeMachine(*place, GB10, 1)
    machine.remove("sys/class/infiniband")
    lacked = ["MemoryInfo", "MemoryBusWidth", "EnforcedPowerLimit", "PowerManagementDefaultLimit"]
    machine.gpus[0] |= dict.fromkeys(lacked, NOT_SUPPORTED)
    machine.write("proc/meminfo", "MemTotal: 125511680 kB\nMemFree: 204800 kB\nMemAvailable: 117440512 kB")
    machine.scenario["cuda"] |= {"integrated": 1, "taken_mebibytes": GB10.mebibytes - 200}
    return machine


def wsl2(*place):
    """Linux has no NVIDIA module or PCI device. Windows holds some of the GPU's memory, and NVML lists no process."""
    machine = WholeMachine(*place, RTX4090, 1)
    machine.virtualize("")
    machine.remove("sys/bus/pci", "sys/module/nvidia", "sys/class/dmi", "proc/2")
    (machine.root / "dev/nvidia0").unlink()
    machine.add_function(f"pci0000:00/0000:{gpu_bus(1):02x}:00.0", "0x1414", "0x030200", "dxgkrnl", 0, "0x008e")
    machine.write("proc/sys/kernel/osrelease", "6.6.87.2-microsoft-standard-WSL2")
    machine.nvml["DriverVersion"] = DRIVER.rpartition(".")[0]
    machine.gpus[0] |= dict.fromkeys(["Compute", "Graphics", "UtilizationRates", "MinorNumber"], NOT_SUPPORTED)
    machine.gpus[0]["MemoryInfo"][2] = 1400 << 20
    machine.scenario["cuda"]["taken_mebibytes"] = 1400
    return machine


MACHINES = [dgx_a100, dgx_h100, hgx_b200, gb200_tray, mixed_geforce, cloud_vm, dgx_spark, wsl2]
