import csv
import io
import shutil

from machine import GIB, NO_PERMISSION, config_space, gpu_address, gpu_uuid


def function(node, address):
    return next(f for f in node["pci"] if f["address"] == address)


def test_the_host_and_its_gpus(server):
    node = server.info()
    assert (node["hostname"], node["host"]["os"], node["host"]["virtualization"]) == ("node-7", "Test Linux 1", "none")
    assert (node["host"]["cpu"], node["host"]["sockets"], node["host"]["threads"]) == ("Test CPU", 2, 4)
    assert [n["cpus"] for n in node["host"]["numa"]] == ["0-1", "2-3"]
    gpu = node["gpus"][5]
    assert (gpu["uuid"], gpu["pci"], gpu["numa_node"], gpu["cpu_affinity"]) == (gpu_uuid(5), gpu_address(5), 1, "2-3")
    assert (gpu["power"]["draw_w"], gpu["memory"]["total_bytes"], gpu["clocks"]["events"]) == (71.5, 80 * GIB, ["idle"])


def test_cuda_versions_have_no_trailing_zero(lone):
    lone.nvml["CudaDriverVersion"] = 12080
    assert lone.info()["software"]["cuda_driver"] == "12.8"


def test_what_cannot_be_read_says_why(lone):
    lone.gpus[0]["Serial"] = {"error": NO_PERMISSION}
    lone.set(gpu_address(0), "config", bytes(64))
    node = lone.info()
    board = node["gpus"][0]["board"]
    assert (board["serial"], board["serial_reason"]) == (None, "no permission")
    assert board["part_number_reason"] == "not supported"
    assert board["gsp_firmware_reason"].startswith("symbol missing")
    assert "needs root" in function(node, gpu_address(0))["detail"]["acs_redirect_reason"]
    assert node["gpus"][0]["cuda"] is None and node["gpus"][0]["cuda_reason"]


def test_every_hop_to_a_gpu(lone):
    lone.set("0000:11:00.0", "current_link_speed", "16.0 GT/s PCIe")
    lone.set("0000:11:00.0", "current_link_width", 4)
    lone.set("0000:12:00.0", "config", config_space(0x1D))
    lone.set(gpu_address(0), "resource", "0xa0000000 0xa0ffffff 0x40200\n0x0 0x0 0x0")
    node = lone.info()
    link = function(node, "0000:11:00.0")["detail"]["link"]
    assert link == {"generation": 4, "width": 4, "max_generation": 5, "max_width": 16}
    assert [f["address"] for f in node["pci"] if f["detail"]["acs_redirect"]] == ["0000:12:00.0"]
    own = function(node, gpu_address(0))
    assert (own["parent"], own["driver"], own["detail"]["bar_bytes"]) == ("0000:12:00.0", "nvidia", [2**24])
    assert (own["detail"]["max_payload_bytes"], own["detail"]["max_read_request_bytes"]) == (256, 512)
    assert "link gen4 x4, capable of gen5 x16" in lone.gpuvet("info", "--all", *lone.flags()).stdout


def test_pci_names_come_from_the_hosts_list(lone):
    lone.write(
        "usr/share/misc/pci.ids", "# ids\n10de  Maker\n\t1111  Other\n\t\t2330 0001  Sub\n\t2330  Chip\n10df  Next"
    )
    assert function(lone.info(), gpu_address(0))["description"] == "GPU: Maker Chip"


def test_the_connection_matrix(server):
    rows = {row["device"]: row["paths"] for row in server.info()["connections"]}
    assert rows["GPU0"] == ["X"] + ["NV18"] * 7 + ["PIX"] + ["NODE"] * 3 + ["SYS"] * 4


def test_bridged_pairs_are_linked_to_each_other_only(server):
    for index, gpu in enumerate(server.gpus):
        for link in range(18):
            gpu |= {f"NvLinkState:{link}": int(link < 12), f"NvLinkRemoteDeviceType:{link}": 0}
            gpu[f"NvLinkRemotePciInfo:{link}"] = server.gpus[index ^ 1]["PciInfo"]
    assert server.info()["connections"][0]["paths"][:5] == ["X", "NV12", "NODE", "NODE", "SYS"]


def test_a_sandbox_with_no_pci_tree_still_passes(lone):
    shutil.rmtree(lone.root / "sys")
    report = lone.passive(status=0)
    assert report["verdict"] == "pass" and "sandbox" in report["node"]["pci_reason"]


def test_mig_instances_stand_for_their_card(lone):
    lone.gpus[0] |= {"MigMode": [1, 1], "MaxMigDeviceCount": 7}
    for slot in (0, 3):
        lone.gpus[0][f"Mig:{slot}"] = {"UUID": f"MIG-{slot}abc", "MemoryInfo": [10 * GIB, 0, 0], "Compute": []}
    gpus = lone.passive("--gpus", "MIG-3abc", status=0)["node"]["gpus"]
    assert [(g["uuid"], g["selected"], g["pci"]) for g in gpus] == [
        ("MIG-0abc", False, gpu_address(0)),
        ("MIG-3abc", True, gpu_address(0)),
    ]


def test_machine_text_stays_text(lone):
    lone.gpus[0]["Name"] = '=cmd|"a",\x1b[2J\nb'
    lone.write("proc/sys/kernel/hostname", b"caf\xe9")
    rows = list(csv.DictReader(io.StringIO(lone.gpuvet("info", "--format", "csv", *lone.flags()).stdout)))
    assert [row["value"] for row in rows if row["field"] == "name" and row["section"] == "GPU 0"] == [
        '\'=cmd|"a",?[2J?b'
    ]
    for command in ("info", "run"):
        assert "\x1b" not in lone.gpuvet(command, *lone.flags()).stdout
    assert lone.info()["hostname"] == "caf\ufffd"
