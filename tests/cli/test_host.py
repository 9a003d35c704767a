"""Memory, CPUs, drives, file systems and limits at the passive level, on the synthetic server."""

import json
import os
import random

import pytest
from machine import GIB, UPTIME

CPUS, NODES, EDAC = "sys/devices/system/cpu", "sys/devices/system/node", "sys/devices/system/edac/mc"
MACHINE_CHECK = "mce: [Hardware Error]: CPU 3: Machine Check: 0 Bank 0: "


def limits(locked="unlimited", files=1024):
    return f"Max open files  {files}  {files}  files\nMax locked memory  {locked}  {locked}  bytes"


def node_memory(node, gibibytes):
    return {f"{NODES}/node{node}/meminfo": f"Node {node} MemTotal: {gibibytes << 20} kB"}


def governor(name, driver):
    files = {"scaling_governor": name, "scaling_driver": driver, "cpuinfo_min_freq": 1, "cpuinfo_max_freq": 4}
    return {f"{CPUS}/cpu0/cpufreq/{file}": content for file, content in files.items()}


def throttled(seconds):
    return {f"{CPUS}/cpu2/thermal_throttle/package_throttle_total_time_ms": 1000 * seconds}


@pytest.fixture
def host(server):
    files = {f"{CPUS}/present": "0-3", f"{CPUS}/smt/control": "on", "proc/self/limits": limits()}
    files |= {f"{EDAC}/mc0/ce_count": 2, f"{EDAC}/mc0/ue_count": 0, "dev/infiniband/uverbs0": ""}
    files |= node_memory(0, 1007) | node_memory(1, 1008) | governor("powersave", "intel_pstate") | throttled(3)
    files |= {"proc/self/cgroup": "0::/jobs/7", "sys/fs/ext4/nvme0n1/errors_count": 0}
    for name, content in files.items():
        server.write(name, content)
    for index in range(2):
        server.add_drive(index)
    server.mount("/", "ext4", "/dev/nvme0n1")
    server.mount("/snap/core", "squashfs", "/dev/loop0", "ro", "ro")
    server.mount("/dev/shm", "tmpfs", "tmpfs")
    return server


def found(machine, files, *flags):
    for name, content in files.items():
        machine.write(name, content)
    return machine.passive(*flags).parts()


@pytest.mark.parametrize(
    ("files", "finding"),
    [
        ({f"{EDAC}/mc0/ue_count": 1}, ("fail", "host.memory_errors", ["mc0"], "service")),
        ({f"{EDAC}/mc0/ce_count": 5000}, ("warn", "host.memory_errors", ["mc0"], "service")),
        ({"proc/meminfo": "HardwareCorrupted: 2364 kB"}, ("warn", "host.memory_errors", [], "service")),
        (node_memory(1, 944), ("warn", "host.memory_uneven", ["node1"], "service")),
        ({f"{CPUS}/online": "0-1,3"}, ("warn", "host.cpu_offline", ["cpu2"], "fix_software")),
        (
            {f"{CPUS}/present": "0-9", f"{CPUS}/smt/control": "off"},
            ("warn", "host.cpu_offline", ["cpu4"], "fix_software"),
        ),
        (throttled(UPTIME // 5), ("warn", "host.cpu_hot", ["cpu2"], "service")),
        (governor("powersave", "acpi-cpufreq"), ("warn", "host.cpu_governor", [], "fix_software")),
        ({"sys/class/nvme/nvme1/state": "dead"}, ("fail", "drive.failed", ["nvme1"], "replace")),
        ({"sys/class/nvme/nvme1/hwmon0/temp1_input": 81_000}, ("warn", "drive.hot", ["nvme1"], "service")),
        ({"sys/class/nvme/nvme1/device/current_link_width": 1}, ("warn", "drive.link", ["nvme1"], "service")),
        ({"proc/self/limits": limits(locked=65536)}, ("warn", "limit.locked_memory", [], "fix_software")),
        ({"proc/self/limits": limits(files=256)}, ("warn", "limit.open_files", [], "fix_software")),
    ],
)
def test_a_fault_names_its_part(host, files, finding):
    assert found(host, files) == [finding]


@pytest.mark.parametrize(
    "files",
    [
        {},
        {f"{CPUS}/present": "0-7", f"{CPUS}/smt/control": "off"},
        {f"{CPUS}/online": "0-1", f"{CPUS}/cpu2/online": 1, f"{CPUS}/cpu3/online": 1},
        node_memory(1, 96) | {f"{NODES}/node1/cpulist": ""},
        node_memory(1, 500) | {"proc/cpuinfo": "flags : hypervisor"},
        {"proc/self/limits": limits(locked=65536), "proc/self/status": "CapEff:\t0000000000004000"},
        {f"sys/class/nvme/nvme{index}/device/current_link_width": 2 for index in range(2)},
        {"sys/fs/ext4/nvme0n1/errors_count": 1},
    ],
)
def test_what_looks_like_a_fault_and_is_none(host, files):
    assert found(host, files) == []


def test_a_laptop_throttles_by_design(host):
    host.become("NVIDIA GeForce RTX 4070 Laptop GPU", 8)
    assert found(host, throttled(UPTIME // 5) | {"sys/class/dmi/id/chassis_type": 10}) == []


def test_throttling_under_load(lone):
    files = list(throttled(0))
    lone.write(files[0], 0)
    assert lone.load(lambda: lone.write(files[0], 900)).parts() == [("warn", "host.cpu_hot", ["cpu2"], "service")]


@pytest.mark.parametrize(
    ("line", "times", "finding"),
    [
        (MACHINE_CHECK + "9000004000010005", 40, ("warn", "host.machine_check", ["cpu3"])),
        (MACHINE_CHECK + "9000004000010005", 3, None),
        (MACHINE_CHECK + "b200000000070005", 1, ("fail", "host.machine_check", ["cpu3"])),
        (MACHINE_CHECK + "8c00004000010090", 40, None),
        (MACHINE_CHECK + "8c00004000010090", 120, ("warn", "host.memory_errors", [])),
        ("EDAC MC4: 128 CE memory read error on DIMM_A1 (channel:0)", 1, ("warn", "host.memory_errors", ["mc4"])),
        ("EDAC MC4: 1 UE memory read error on DIMM_A1 (channel:0)", 1, ("fail", "host.memory_errors", ["mc4"])),
        ("{1}[Hardware Error]: event severity: fatal", 1, ("fail", "host.machine_check", [])),
        ("nvme nvme1: I/O 22 QID 7 timeout, reset controller", 1, ("warn", "drive.failed", ["nvme1"])),
        ("nvme nvme5: Disabling device after reset failure: -19", 1, ("fail", "drive.failed", ["nvme5"])),
        ("EXT4-fs (nvme0n1): Remounting filesystem read-only", 1, ("fail", "disk.stopped", ["nvme0n1"])),
        ("EXT4-fs (nvme0n1): re-mounted. Opts: errors=remount-ro", 1, None),
        ("XFS (loop3): Shutting down filesystem", 1, None),
    ],
)
def test_the_kernel_logs_lines(host, line, times, finding):
    for _ in range(times):
        host.log(line)
    assert [own[:3] for own in host.passive().parts()] == ([finding] if finding else [])


@pytest.mark.parametrize(
    ("options", "errors", "stopped"), [("ro", 0, False), ("ro", 2, True), ("rw,emergency_ro", 0, True)]
)
def test_read_only_is_a_fault_after_an_error(host, options, errors, stopped):
    host.mount("/data", "ext4", "/dev/sdb1", options)
    assert bool(found(host, {"sys/fs/ext4/sdb1/errors_count": errors})) == stopped


def test_a_full_file_system(host, gpuvet):
    report = host.passive(status=0)
    report["node"]["host_health"]["file_systems"][0] |= {"total_bytes": 900 * GIB, "free_bytes": 2**20}
    judged = gpuvet.report("report", "-", input=json.dumps(report))
    assert judged.parts() == [("warn", "disk.full", ["nvme0n1"], "fix_software")]


def test_dockers_shared_memory_matters_to_several_gpus(host):
    host.mount("/dev/shm", "tmpfs", "shm", "rw,size=65536k")
    assert host.passive().codes() == ["limit.shared_memory"] and host.passive("--gpus", "0").codes() == []


@pytest.mark.parametrize(
    "files",
    [
        {"sys/fs/cgroup/jobs/cpu.max": "150000 100000", "sys/fs/cgroup/jobs/7/memory.max": 16 * GIB},
        {
            "proc/self/cgroup": "4:cpu,cpuacct:/docker/1\n3:memory:/docker/1",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": 150000,
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
            "sys/fs/cgroup/memory/memory.limit_in_bytes": 2**63 - 4096,
            "sys/fs/cgroup/memory/docker/1/memory.limit_in_bytes": 16 * GIB,
        },
    ],
)
def test_a_control_groups_limits_are_shown_and_held_to_the_order(host, gpuvet, tmp_path, files):
    order = tmp_path / "order.toml"
    order.write_text("[host]\ncpus = 4\nmemory_gb = 2048\nshared_memory_gb = 64")
    assert found(host, {}, "--expect", order) == []
    assert found(host, files, "--expect", order) == [("fail", "order.host", [], "fix_software")] * 2
    assert "Limits   1.5 CPUs, 16" in gpuvet("run", "--level", "passive", *host.flags()).stdout


def test_memory_that_shrank(host, tmp_path):
    (tmp_path / "earlier.json").write_text(json.dumps(host.passive()))
    since = ("--baseline", tmp_path / "earlier.json")
    assert found(host, {"proc/meminfo": f"MemTotal: {2040 << 20} kB"}, *since) == []
    assert found(host, {"proc/meminfo": f"MemTotal: {1536 << 20} kB"}, *since) == [
        ("fail", "baseline.host", [], "service")
    ]


def test_a_drive_that_hangs_keeps_its_state(host):
    sensor = host.root / "sys/class/nvme/nvme1/hwmon0/temp1_input"
    sensor.unlink()
    os.mkfifo(sensor)
    report = host.passive("--timeout", "4s")
    assert report.parts() == [("warn", "drive.failed", ["nvme1"], "retest")]
    assert [drive["state"] for drive in report["node"]["drives"]] == ["live", "live"]


def test_no_garbled_file_is_a_fault_or_hides_one(host):
    host.write("sys/class/nvme/nvme0/state", "dead")
    folders = [CPUS, NODES, EDAC, "sys/class/nvme/nvme1", "sys/class/infiniband", "sys/fs", "proc/self"]
    files = sorted(file for folder in folders for file in (host.root / folder).rglob("*") if file.is_file())
    draws = random.Random(17)
    for _ in range(25):
        kept = {file: file.read_bytes() for file in draws.sample(files, 12)}
        for file in kept:
            file.write_bytes(draws.choice([b"", b"\xff\0\xfe", b"-", b"9" * 40, b"N/A\n"]))
        assert [finding[2] for finding in host.passive().parts()] == [["nvme0"]], list(kept)
        for file, content in kept.items():
            file.write_bytes(content)


def test_host_and_network_name_the_passive_checks_alone(host):
    assert host.run("--only", "host,network", status=0)["request"]["checks"] == ["host", "network"]


def test_info_and_the_metrics_show_it(host, gpuvet):
    assert "Drive nvme1" in gpuvet("info", "--all", *host.flags()).stdout
    metrics = gpuvet("run", "--level", "passive", "--format", "prometheus", *host.flags()).stdout
    assert 'gpuvet_host_memory_errors{host="node-7",kind="corrected",part="mc0"} 2' in metrics
    assert 'gpuvet_port_active{host="node-7",part="mlx5_7"} 1' in metrics
