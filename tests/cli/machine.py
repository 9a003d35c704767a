"""A synthetic two-socket H100 server: a sysfs tree, and a scenario for the test NVML. Nothing in it is recorded."""

import json
import os
import struct
import time
import uuid
from pathlib import Path

GIB = 2**30
DRIVER = "580.65.06"
NO_PERMISSION, DRIVER_NOT_LOADED, GPU_IS_LOST, VERSION_MISMATCH, UNKNOWN = 4, 9, 15, 18, 999
RECOVERY_ACTION = "Field:230:0"
UPTIME = 1_000_000


def gpu_uuid(index):
    # A run locks a GPU by its UUID, so modules that run side by side need their own.
    return f"GPU-{uuid.uuid5(uuid.NAMESPACE_OID, os.environ.get('GPU_UUID_SEED', '') + str(index))}"


def gpu_bus(index):
    return 0x13 + 0x10 * index


def gpu_address(index):
    return f"0000:{gpu_bus(index):02x}:00.0"


def h100(index):
    answers = {
        "Handle": 0,
        "Name": "NVIDIA H100 80GB HBM3",
        "UUID": gpu_uuid(index),
        "Serial": f"100000000000{index}",
        "VbiosVersion": "96.00.99.00.01",
        "MinorNumber": index,
        "PciInfo": [0, gpu_bus(index), 0],
        "MemoryInfo": [80 * GIB, GIB // 2, 2**20],
        "MemoryBusWidth": 5120,
        "ClockInfo:1": 345,
        "MaxClockInfo:1": 1980,
        "CurrentClocksThrottleReasons": 1,
        "PowerUsage": 71500,
        "EnforcedPowerLimit": 700000,
        "PowerManagementDefaultLimit": 700000,
        "Temperature:0": 33,
        "CurrPcieLinkGeneration": 5,
        "CurrPcieLinkWidth": 16,
        "MaxPcieLinkGeneration": 5,
        "MaxPcieLinkWidth": 16,
        "EccMode": [1, 1],
        "RemappedRows": [0, 0, 0, 0],
        "MigMode": [0, 0],
        "ComputeMode": 0,
        "DisplayActive": 0,
        "UtilizationRates": 0,
        "Compute": [],
        "Graphics": [],
        "PcieReplayCounter": 9,
        "GpuFabricInfoV": [3, 0, 0],
        RECOVERY_ACTION: 0,
    }
    answers |= {f"TotalEccErrors:{kind}:{counter}": 0 for kind in (0, 1) for counter in (0, 1)}
    for link in range(18):
        answers |= {f"NvLinkState:{link}": 1, f"NvLinkVersion:{link}": 6, f"NvLinkRemoteDeviceType:{link}": 2}
        answers |= {f"NvLinkErrorCounter:{link}:{counter}": 0 for counter in range(3)}
    return answers


def config_space(acs_control):
    """A PCI Express capability with a payload of 256 and reads of 512 bytes, then AER and ACS."""
    space = bytearray(4096)
    space[0x34] = 0x40
    struct.pack_into("<BB", space, 0x40, 0x01, 0x60)
    struct.pack_into("<BB6xH", space, 0x60, 0x10, 0, 1 << 5 | 2 << 12)
    struct.pack_into("<HH", space, 0x100, 0x01, 0x148 << 4 | 1)
    struct.pack_into("<HHHH", space, 0x148, 0x0D, 1, 0x1F, acs_control)
    return bytes(space)


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def workers_of(machine):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            mine = machine.gpuvet.env["FAKE_NVML"].encode() in (process / "environ").read_bytes()
            found += [process] if mine and b"worker" in (process / "cmdline").read_bytes() else []
        except OSError:
            continue
    return found


class Machine:
    def __init__(self, folder, gpuvet, gpus):
        self.root, self.gpuvet = folder / "root", gpuvet
        self.gpus = [h100(index) for index in range(gpus)]
        self.nvml = {"Init": 0, "DriverVersion": DRIVER, "CudaDriverVersion": 13000, "gpus": self.gpus}
        gpuvet.env |= {"LD_LIBRARY_PATH": str(gpuvet.build / "tests/driver"), "FAKE_NVML": str(folder / "nvml.json")}
        gpuvet.env.pop("CUDA_VISIBLE_DEVICES", None)
        self.add_host()
        for index in range(gpus):
            self.add_slot(index)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())

    def link(self, path, target):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(self.root / target)

    def add_host(self):
        self.write("proc/sys/kernel/hostname", "node-7")
        self.write("proc/uptime", f"{UPTIME}.00 0.00")
        self.write("dev/kmsg", "6,1,0,-;Linux version")
        self.write("proc/meminfo", "MemTotal:       2147483648 kB")
        self.write(
            "proc/cpuinfo", "".join(f"processor\t: {n}\nmodel name\t: Test CPU\nflags\t\t: fpu\n\n" for n in range(4))
        )
        self.write("etc/os-release", 'NAME="Test"\nPRETTY_NAME="Test Linux 1"')
        self.write("sys/class/dmi/id/product_name", "Test Server")
        self.write("sys/module/nvidia/version", DRIVER)
        self.write("sys/devices/system/cpu/online", "0-3")
        for cpu in range(4):
            socket_cpus, topology = f"{3 << cpu // 2 * 2:x}", f"sys/devices/system/cpu/cpu{cpu}/topology"
            self.write(f"{topology}/physical_package_id", cpu // 2)
            self.write(f"{topology}/core_id", cpu % 2)
            self.write(f"{topology}/package_cpus", socket_cpus)
            self.write(f"{topology}/core_cpus", f"{1 << cpu:x}")
            self.write(f"sys/devices/system/node/node{cpu // 2}/cpumap", socket_cpus)

    def add_function(self, path, vendor, kind, driver, node, device="0x2330"):
        folder = f"sys/devices/{path}"
        files = {"vendor": vendor, "device": device, "class": kind, "numa_node": node, "config": config_space(0)}
        files |= {"local_cpulist": f"{2 * node}-{2 * node + 1}", "aer_dev_correctable": "RxErr 0\nTOTAL_ERR_COR 0"}
        files |= {"aer_dev_fatal": "TOTAL_ERR_FATAL 0", "aer_dev_nonfatal": "TOTAL_ERR_NONFATAL 0"}
        for state in ("current", "max"):
            files |= {f"{state}_link_speed": "32.0 GT/s PCIe", f"{state}_link_width": 16}
        for name, content in files.items():
            self.write(f"{folder}/{name}", content)
        self.link(f"sys/bus/pci/devices/{path.rpartition('/')[2]}", folder)
        if driver:
            self.link(f"{folder}/driver", f"sys/bus/pci/drivers/{driver}")
        return folder

    def add_slot(self, index, driver="nvidia"):
        """A root port, a switch, and under it a GPU and an InfiniBand card."""
        bus, node = gpu_bus(index), index // 4 % 2
        port = f"pci0000:{bus - 3:02x}/0000:{bus - 3:02x}:01.0"
        switch = f"{port}/0000:{bus - 2:02x}:00.0"
        left, right = (f"{switch}/0000:{bus - 1:02x}:0{slot}.0" for slot in (0, 1))
        for bridge in (port, switch, left, right):
            self.add_function(bridge, "0x1000", "0x060400", "pcieport", node)
        self.add_function(f"{left}/{gpu_address(index)}", "0x10de", "0x030200", driver, node)
        nic = self.add_function(f"{right}/0000:{bus + 1:02x}:00.0", "0x15b3", "0x020700", "mlx5_core", node)
        self.link(f"sys/class/infiniband/mlx5_{index}/device", nic)
        self.set_port(index)
        self.write(f"dev/nvidia{index}", "")

    def set(self, address, name, content):
        self.write(f"sys/bus/pci/devices/{address}/{name}", content)

    def become(self, name, gibibytes, nvlinks=0, active=0):
        """All GPUs are now PCIe cards of this model, with no fabric. Any bridges join neighbours."""
        for index, gpu in enumerate(self.gpus):
            for key in [key for key in gpu if key.startswith(("NvLink", "GpuFabric"))]:
                del gpu[key]
            gpu |= {"Name": name, "MemoryInfo": [gibibytes * GIB, 0, 0], "MemoryBusWidth": {"error": 3}}
            self.bridge(index, nvlinks, active)

    def bridge(self, index, nvlinks, active):
        for link in range(nvlinks):
            self.gpus[index][f"NvLinkState:{link}"] = int(link < active)
            self.gpus[index][f"NvLinkRemotePciInfo:{link}"] = [0, gpu_bus(index ^ 1), 0]

    def remove_gpu(self, index, from_bus=True):
        del self.gpus[index]
        if from_bus:
            (self.root / f"sys/bus/pci/devices/{gpu_address(index)}").unlink()

    def log_in(self, group="user.slice/user-1000.slice/session-3.scope"):
        """The host's own processes can be seen."""
        self.write("proc/2/comm", "kthreadd")
        self.write("proc/self/cgroup", f"0::/{group}")

    def add_nvswitch(self):
        self.add_function("pci0000:f0/0000:f0:00.0", "0x10de", "0x068000", "nvidia-nvswitch", 0, "0x22a3")

    def add_gpu(self, **answers):
        self.gpus.append(h100(len(self.gpus)) | answers)

    def set_port(self, index, state="4: ACTIVE", physical="5: LinkUp", rate=400):
        files = {"state": state, "phys_state": physical, "rate": f"{rate} Gb/sec (4X)", "link_layer": "InfiniBand"}
        for name, content in files.items():
            self.write(f"sys/class/infiniband/mlx5_{index}/ports/1/{name}", content)

    def card(self, index, **files):
        """Files of an RDMA card. Two underscores stand for a slash, and `port` for its first port's folder."""
        for name, content in files.items():
            path = name.replace("port__", "ports/1/").replace("net__", f"device/net/ib{index}/").replace("__", "/")
            self.write(f"sys/class/infiniband/mlx5_{index}/{path}", content)

    def add_drive(self, index, state="live"):
        port = f"pci0000:e{index}/0000:e{index}:01.0"
        self.add_function(port, "0x8086", "0x060400", "pcieport", 0)
        folder = self.add_function(f"{port}/0000:d{index}:00.0", "0x144d", "0x010802", "nvme", 0)
        self.link(f"sys/class/nvme/nvme{index}/device", folder)
        sensors = {"input": 40_000, "max": 79_850, "crit": 84_850, "alarm": 0}
        files = {"state": state, "model": "Test Drive"} | {f"hwmon0/temp1_{key}": n for key, n in sensors.items()}
        for name, content in files.items():
            self.write(f"sys/class/nvme/nvme{index}/{name}", content)

    def mount(self, point, kind, source, options="rw", own_options="rw"):
        file = self.root / "proc/self/mountinfo"
        lines = file.read_text() if file.exists() else ""
        number = lines.count("\n")
        self.write(file, f"{lines}{number} 1 900:{number} / {point} {own_options} shared:1 - {kind} {source} {options}")

    def log(self, text, hours_ago=1):
        with open(self.root / "dev/kmsg", "a") as file:
            file.write(f"4,2,{(UPTIME - hours_ago * 3600) * 10**6},-;{text}\n")

    def xid(self, index, code, hours_ago=1, program="python"):
        self.log(f"NVRM: Xid (PCI:{gpu_address(index)[:-2]}): {code}, pid=7, name={program}, details", hours_ago)

    def load(self, effects, status=None):
        """Loads GPU 0, as far as that goes without CUDA. What `effects()` does to the machine shows only then."""
        flags, folder = self.flags(), self.root.parent
        watched = [folder / "nvml.json", self.root / "dev/kmsg", *self.root.glob("sys/devices/**/aer_*")]
        watched += [*self.root.glob("sys/class/infiniband/*/ports/1/counters/*"), *self.root.glob("sys/**/*_time_ms")]
        before = {file: file.read_bytes() for file in watched}
        effects()
        self.flags()
        for file, content in before.items():
            later = folder / "effects" / file.relative_to(folder)
            later.parent.mkdir(parents=True, exist_ok=True)
            file.rename(later)
            file.write_bytes(content)
        self.gpuvet.env["FAKE_CUDA_EFFECTS"] = str(folder / "effects")
        report = self.gpuvet.report("run", "--gpus", "0", *flags, status=status)
        report["findings"] = [f for f in report["findings"] if f["code"] != "cuda.unavailable"]
        return report

    def flags(self):
        """Saves the scenario, and gives the flags that point gpuvet at this machine."""
        with open(self.gpuvet.env["FAKE_NVML"], "w") as file:
            json.dump(self.nvml, file)
        return "--sysroot", self.root

    def run(self, *arguments, status=None):
        return self.gpuvet.report("run", *arguments, *self.flags(), status=status)

    def passive(self, *arguments, status=None):
        return self.run("--level", "passive", *arguments, status=status)

    def info(self):
        return self.gpuvet.report("info", *self.flags())
