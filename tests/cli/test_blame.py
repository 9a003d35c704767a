"""Faults that need the whole machine to see, their look-alikes on healthy machines, and the remedy for each."""

import pytest
from machine import GIB, RECOVERY_ACTION, UNKNOWN, gpu_address, gpu_bus, gpu_uuid

CUDA_ERROR, SYSTEM_ERROR = "unhandled cuda error", "unhandled system error"


def test_a_gpu_that_is_gone_is_blamed_and_not_the_seven_others(server):
    for gpu in server.gpus:
        gpu[RECOVERY_ACTION] = 2
    assert server.passive(status=1).alarms() == [("fail", "gpu.recovery", [], "reboot")]
    server.xid(5, 79)
    server.xid(4, 74)
    server.remove_gpu(5)
    assert server.passive(status=1).alarms() == [("fail", "gpu.lost", [gpu_address(5)], "reboot")]


def test_seven_gpus_on_a_board_fail_unless_it_is_a_share(server):
    server.remove_gpu(3)
    assert server.passive(status=1).alarms() == [("fail", "gpu.missing", [], "service")]
    server.write(".dockerenv", "")
    server.passive("--strict", status=0)
    (server.root / ".dockerenv").unlink()
    server.write("proc/cpuinfo", "processor\t: 0\nflags\t\t: hypervisor")
    server.passive("--strict", status=0)


def test_a_gpu_that_never_started_is_seen_without_root_where_nothing_hides_gpus(server):
    server.remove_gpu(6, from_bus=False)
    server.write(f"proc/driver/nvidia/gpus/{gpu_address(6)}/information", "Video BIOS: \t ??.??.??.??.??")
    server.log_in("system.slice/slurmstepd.scope/job_4711/step_0")
    server.passive("--strict", status=0)
    server.log_in()
    assert server.passive(status=1).blame() == [("fail", "gpu.lost", [gpu_address(6)])]


def test_every_nvlink_is_dead_on_an_hgx_a100(server):
    server.become("NVIDIA A100-SXM4-80GB", 80, nvlinks=12)
    server.add_nvswitch()
    assert server.passive(status=1).alarms() == [("fail", "nvlink.down", [*map(gpu_uuid, range(8))], "reset_gpu")]
    server.log_in()
    assert server.passive(status=1).alarms() == [("fail", "fabric.not_ready", [], "fix_software")]


def test_some_cards_may_be_bridged_but_no_bridge_half_seated(server):
    server.become("NVIDIA RTX A6000", 48, nvlinks=4)
    for active, alarms in ((4, []), (3, [("warn", "nvlink.down", [gpu_uuid(0), gpu_uuid(1)], "service")])):
        server.bridge(0, 4, active)
        server.bridge(1, 4, active)
        assert server.passive(status=0).alarms() == alarms


def test_the_fabric_manager_died_after_the_set_up(server):
    server.add_nvswitch()
    server.log_in()
    assert server.passive(status=0).alarms() == [("warn", "fabric.manager_down", [], "fix_software")]


@pytest.mark.parametrize(
    ("answers", "severity", "code", "remedy"),
    [
        ({"GpuFabricInfoV": [3, 3, 0]}, "fail", "fabric.unhealthy", "reset_gpu"),
        ({"GpuFabricInfoV": [3, 0, 0x11AA, 2]}, "fail", "fabric.unhealthy", "reset_gpu"),
        ({"GpuFabricInfoV": [3, 0, 0x21AA, 2]}, "fail", "fabric.unhealthy", "fix_software"),
        ({"GpuFabricInfoV": [3, 0, 0x11AA, 3]}, "warn", "fabric.unhealthy", "reset_gpu"),
        ({"Field:222:7": 0x207, "Field:221:7": 90}, "warn", "nvlink.errors", "reset_gpu"),
        ({"NvLinkErrorCounter:4:2": 40_000_000}, "warn", "nvlink.errors", "reset_gpu"),
        ({"TotalEccErrors:0:0": 9_600_000_000}, "fail", "ecc.corrected", "reset_gpu"),
        ({"InforomImage": {"error": 14}}, "warn", "inforom.corrupt", "reboot"),
        ({"VirtualizationMode": 2, "Licensed": 0}, "warn", "gpu.unlicensed", "fix_software"),
        ({"RemappedRows": [0, 0, 0, 1]}, "fail", "memory.remap_failed", "replace"),
        ({"RemappedRows": [1, 0, 1, 0]}, "warn", "memory.repair_pending", "reset_gpu"),
        ({"EnforcedPowerLimit": 400000}, "warn", "power.limit", "fix_software"),
        ({"CurrentClocksThrottleReasons": 0x88}, "fail", "clock.power_brake", "service"),
        ({RECOVERY_ACTION: 2}, "fail", "gpu.recovery", "reboot"),
    ],
)
def test_a_fault_of_one_gpu_has_its_remedy(server, answers, severity, code, remedy):
    server.gpus[3] |= answers
    report = server.passive()
    assert report.alarms() == [(severity, code, [gpu_uuid(3)], remedy)] and report["remedy"] == remedy


@pytest.mark.parametrize(
    "answers",
    [
        {"GpuFabricInfoV": [3, 0, 0x11AA, 1]},
        {"Field:222:7": 0xFFF, "Field:220:7": 0xFFF, "Field:221:7": 0},
        {"NvLinkState:7": 0, "Field:165:7": 2},
        {"TotalEccErrors:0:0": 3, "TotalEccErrors:0:1": 41},
        {"VirtualizationMode": 2, "Licensed": 1},
        {"Inforom": 0},
    ],
)
def test_harmless_signs_pass(server, answers):
    server.gpus[3] |= answers
    assert server.passive("--strict", status=0)["remedy"] == "none"


def test_the_reports_remedy_is_the_heaviest(server):
    server.gpus[1]["EnforcedPowerLimit"] = 400000
    server.gpus[3]["RemappedRows"] = [0, 0, 0, 1]
    server.gpus[7]["TotalEccErrors:1:1"] = 1
    report = server.passive(status=1)
    assert (report["remedy"], [f["remedy"] for f in report["findings"]]) == (
        "replace",
        ["replace", "fix_software", "none"],
    )


def test_advice_fits_the_form_factor(server):
    server.gpus[5]["CurrPcieLinkWidth"] = 4
    assert "board" in server.passive(status=1).finding("link.width")["action"]
    server.become("NVIDIA L40S", 45)
    assert "riser" in server.passive(status=1).finding("link.width")["action"]


def test_a_storm_of_pcie_errors_shows_in_the_log_and_in_the_counters(server):
    port = f"0000:{gpu_bus(1) - 1:02x}:00.0"
    for count, alarms in ((4, []), (200, [("warn", "link.errors", [gpu_uuid(1)], "service")])):
        for _ in range(count):
            server.log(f"pcieport {port}: PCIe Bus Error: severity=Correctable, type=Physical Layer, (Receiver ID)")
        assert server.passive(status=0).alarms() == alarms
    (server.root / "dev/kmsg").unlink()
    server.set(port, "aer_dev_correctable", "TOTAL_ERR_COR 2400000")
    assert server.passive(status=0).finding("link.errors")["parts"] == [port]


@pytest.mark.parametrize(("xid", "remedy"), [(54, "service"), (167, "reboot"), (175, "reset_gpu"), (161, "replace")])
def test_no_program_causes_these_xids(server, xid, remedy):
    server.xid(5, xid)
    assert server.passive().alarms() == [("warn", "log.xid", [gpu_uuid(5)], remedy)]


@pytest.mark.parametrize(
    ("xid", "gpus", "programs", "blamed"),
    [(109, [5], 3, True), (109, [5], 1, False), (109, range(8), 3, False), (31, [5], 1, False)],
)
def test_an_xid_that_comes_again_and_again(server, xid, gpus, programs, blamed):
    for gpu in gpus:
        for time in range(30):
            server.xid(gpu, xid, program=f"job{time % programs}")
    assert server.passive(status=0).alarms() == [("warn", "log.xid", [gpu_uuid(5)], "reset_gpu")] * blamed


@pytest.mark.parametrize(
    ("error", "warning", "status", "remedy"),
    [
        (SYSTEM_ERROR, "MNNVL is available but not working. Check the IMEX channel configuration", 3, "fix_software"),
        ("invalid usage", "Failed to initialize any NET plugin", 3, "fix_software"),
        (SYSTEM_ERROR, "Call to pthread_create failed: Resource temporarily unavailable", 3, "fix_software"),
        (CUDA_ERROR, "Cuda failure 800 'operation not permitted'", 3, "fix_software"),
        (CUDA_ERROR, "Cuda failure 700 'an illegal memory access was encountered'", 1, "retest"),
        (CUDA_ERROR, "Cuda failure 'uncorrectable NVLink error detected during the execution'", 1, "reset_gpu"),
    ],
)
def test_an_error_of_nccl_in_a_stored_report(recorded, error, warning, status, remedy):
    two = recorded(2)
    two.add_incident("collective_error", (0, 1), f"{error}; NCCL's last warning: {warning}")
    assert two.judge(status=status)["remedy"] == remedy


@pytest.mark.parametrize(("version", "status"), [("2.25.1", 3), ("2.26.2", 3), ("2.26.5", 1)])
def test_a_known_bug_of_nccl(recorded, version, status):
    two = recorded(2)
    two.report["results"] = [result for result in two.report["results"] if not result["metrics"]]
    two.add("collective")
    two.report["results"][-1] |= {"status": "error", "conditions": {"nccl": version}}
    two.gpus[0]["cuda"]["major"] = two.gpus[1]["cuda"]["major"] = 12
    two.add_incident("collective_error", (0, 1), f"{CUDA_ERROR}; an illegal memory access was encountered")
    two.judge(status=status)


def test_imex_recovers_and_no_gpu_is_at_fault(server):
    for gpu in server.gpus:
        gpu[RECOVERY_ACTION] = 5
    assert server.passive(status=0).alarms() == [("warn", "fabric.imex", [], "fix_software")]


def test_a_container_whose_every_handle_fails_has_lost_its_devices(lone):
    lone.gpus[0]["Handle"] = {"error": UNKNOWN}
    assert lone.passive(status=1).codes() == ["gpu.lost"]
    lone.write(".dockerenv", "")
    assert lone.passive(status=3).codes() == ["gpu.no_access"]
    lone.xid(0, 79)
    lone.passive(status=1)


def test_a_slot_of_eight_lanes_is_built_so(server):
    server.become("NVIDIA GeForce RTX 3090", 24)
    server.gpus[1]["CurrPcieLinkWidth"] = 8
    server.passive(status=1)
    server.set(f"0000:{gpu_bus(1) - 1:02x}:00.0", "max_link_width", 8)
    assert server.passive("--strict", status=0).codes("info") == ["link.width"]


def test_a_spare_display_card_is_no_gpu_that_lacks_its_driver(lone):
    lone.add_function("pci0000:00/0000:03:00.0", "0x10de", "0x030000", None, 0, "0x128b")
    assert lone.passive("--strict", status=0).finding("gpu.spare")["parts"] == ["0000:03:00.0"]


@pytest.mark.parametrize(
    ("host", "rates", "verdict"),
    [
        ("Amazon EC2", [14.2] * 4, "pass"),
        ("Amazon EC2", [14.2], "warn"),
        ("KVM", [14.2] * 4, "warn"),
        ("Amazon EC2", [50, 50, 50, 14.2], "fail"),
        ("Amazon EC2", [3.5] * 4, "fail"),
        ("none", [14.2] * 4, "fail"),
    ],
)
def test_a_cloud_host_may_hide_its_uplink(recorded, host, rates, verdict):
    machine = recorded(len(rates))
    machine.report["node"]["host"]["virtualization"] = host
    for gpu, rate in enumerate(rates):
        machine.set_link(gpu, rate)
    assert machine.judge()["verdict"] == verdict


@pytest.mark.parametrize(
    ("name", "data", "slow"),
    [("NVIDIA B200", b"SMDL=SW_MNG", 0), ("NVIDIA B200", None, 0), ("NVIDIA B200", b"V0", 1), ("NVIDIA H800", None, 1)],
)
def test_the_management_ports_of_a_blackwell_board(server, name, data, slow):
    for gpu in server.gpus:
        gpu["Name"] = name
    for function in range(4):
        folder = server.add_function(f"pci0000:a0/0000:a3:00.{function}", "0x15b3", "0x020700", "mlx5_core", 0)
        server.link(f"sys/class/infiniband/mlx5_{8 + function}/device", folder)
        server.set_port(8 + function, rate=100)
        if data:
            server.write(f"{folder}/vpd", data)
    for port in range(8):  # with none under a GPU's own switch, all first functions are compared
        (server.root / f"sys/bus/pci/devices/0000:{gpu_bus(port) + 1:02x}:00.0").unlink()
    for function in range(4):
        (server.root / f"sys/bus/pci/devices/0000:a3:00.{function}").unlink()
    assert server.passive().codes().count("network.port_slow") == slow


def test_the_halves_of_a_k80_have_their_own_vbios(server):
    server.become("Tesla K80", 11)
    for index, gpu in enumerate(server.gpus):
        gpu |= {"MultiGpuBoard": 1, "VbiosVersion": f"80.21.1F.00.0{1 + index % 2}"}
    server.passive("--strict", status=0)
    server.gpus[2]["VbiosVersion"] = "80.21.1B.00.01"
    assert server.passive(status=0).blame() == [("warn", "sibling.vbios", [gpu_uuid(2)])]


@pytest.mark.parametrize(("mebibytes", "busy"), [(107, False), (450, True)])
def test_an_idle_mig_instance_holds_memory_of_its_own(lone, mebibytes, busy):
    instance = {"UUID": "MIG-1", "MemoryInfo": [40 * GIB, 0, mebibytes << 20], "Compute": []}
    lone.gpus[0] |= {"MigMode": [1, 1], "MaxMigDeviceCount": 7, "Mig:0": instance}
    assert ("gpu.in_use" in lone.run().codes()) == busy


@pytest.mark.parametrize(("cached_gibibytes", "busy"), [(21, False), (15, True)])
def test_the_page_cache_in_a_gh200_is_no_user(lone, cached_gibibytes, busy):
    lone.gpus[0] |= {"NumaNodeId": 2, "MemoryInfo": [80 * GIB, 0, 21 * GIB]}
    lone.write("sys/devices/system/node/node2/meminfo", f"Node 2 FilePages:   {cached_gibibytes << 20} kB")
    assert ("gpu.in_use" in lone.run().codes()) == busy


@pytest.mark.parametrize(
    ("name", "order", "met"),
    [
        ("NVIDIA H100 80GB HBM3", "H100 SXM", True),
        ("NVIDIA H100 80GB HBM3", "HGX H100 SXM5 80 GB", True),
        ("NVIDIA H100 80GB HBM3", "H100 PCIe", False),
        ("NVIDIA A100-SXM4-80GB", "A100 SXM 80GB", True),
        ("NVIDIA H100 PCIe", "H100 80GB", True),
        ("NVIDIA H100 PCIe", "H100 SXM", False),
        ("NVIDIA H100 NVL", "H100", True),
        ("NVIDIA GeForce RTX 4090 D", "RTX 4090", False),
        ("NVIDIA GeForce RTX 4090 D", "RTX 4090 D", True),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "4090", False),
        ("NVIDIA GeForce RTX 3090 Ti", "GeForce", True),
    ],
)
def test_an_order_names_a_model_as_sellers_do(lone, tmp_path, name, order, met):
    lone.gpus[0]["Name"] = name
    (tmp_path / "order.toml").write_text(f'gpu.model = "{order}"\ndriver.least = "580.65.6"')
    codes = lone.passive("--expect", tmp_path / "order.toml").codes()
    assert [code for code in codes if code.startswith("order.")] == ["order.model"] * (not met)


def test_prometheus_counts_cards(lone):
    lone.gpus[0] |= {"MigMode": [1, 1], "MaxMigDeviceCount": 7} | {f"Mig:{n}": {"UUID": f"MIG-{n}"} for n in range(7)}
    text = lone.gpuvet("--level", "passive", "--format", "prometheus", *lone.flags()).stdout
    assert 'gpuvet_gpus{host="node-7"} 1\n' in text


def test_the_standard_level_tests_the_inforoms_checksum(lone):
    lone.gpus[0]["Inforom"] = {"error": 14}
    assert lone.passive().codes() == []
    assert lone.run("--level", "standard", "--only", "health").codes() == ["inforom.corrupt"]
