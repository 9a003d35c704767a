"""Public dumps of real machines, which are kept beside the checkout. None of the healthy ones may fail."""

import json
import re

import pytest
from machine import RECOVERY_ACTION, Machine, config_space, gpu_uuid


@pytest.mark.parametrize(
    ("name", "warnings", "memory_mib"),
    [("a100-sxm4-v12", [], 81920), ("a10g", [], 23028), ("rtx-3080-v13", [], 10240)],
)
def test_each_schema_of_nvidia_smi(gpuvet, captures, name, warnings, memory_mib):
    report = gpuvet.report("report", captures / f"telegraf_{name}.xml", status=0)
    (gpu,) = report["node"]["gpus"]
    assert report.codes() == warnings and gpu["memory"]["total_bytes"] == memory_mib << 20
    assert gpu["power"]["limit_w"] == gpu["power"]["default_limit_w"] > 0 and gpu["clocks"]["events"] is not None


@pytest.mark.parametrize("name", ["h100_590", "h200-mig_590", "l40s_595", "rtx4080s_595"])
def test_what_real_cards_answer_and_refuse(lone, captures, name):
    text = (captures / f"exporter_{name}.txt").read_text().partition("NVSMI LOG")[2]

    def answer(label, scale=1):
        found = re.search(rf"^ +{label} +: (-?[\d.]+)", text, re.M)
        return int(float(found[1]) * scale) if found else {"error": 3}

    lone.gpus[0] |= {
        "Temperature:0": answer("GPU Current Temp"),
        "MarginTemperature": answer("GPU T.Limit Temp"),
        "TemperatureThreshold:1": answer("GPU Slowdown Temp"),
        "TemperatureThreshold:2": answer("Memory Max Operating T.Limit Temp"),
        "Field:82:0": answer("Memory Current Temp"),
        "PcieReplayCounter": answer("Replays Since Reset"),
        "EnforcedPowerLimit": answer("Current Power Limit", 1000),
        "PowerManagementDefaultLimit": answer("Default Power Limit", 1000),
    }
    report = lone.passive("--strict", status=0)
    assert report["findings"] == [] and report["node"]["gpus"][0]["thermal"]["gpu_c"] > 0


def test_real_firmware_timeouts(lone, captures):
    lone.gpus[0]["PciInfo"] = [0, 0x9B, 0]
    del lone.gpus[0][RECOVERY_ACTION]
    for line in (captures / "gpud_dmesg-xid119.log").read_text().splitlines():
        lone.log(line.partition("] ")[2])
    assert lone.passive(status=1).blame()[0] == ("fail", "log.xid", [gpu_uuid(0)])


def test_a_healthy_server_with_downgraded_functions_and_acs(tmp_path, gpuvet, captures):
    blocks = [
        block for block in re.split(r"\n\n+", (captures / "gpud_lspci-vvv.txt").read_text()) if "LnkSta:" in block
    ]
    machine = Machine(tmp_path, gpuvet, 0)
    paths = {}
    for block in blocks:
        address, is_gpu = f"0000:{block.split()[0]}", "3D controller" in block
        path = f"{paths.get(address[5:7], 'pci0000:' + address[5:7])}/{address}"
        if below := re.search(r"secondary=(\w\w)", block):
            paths[below[1]] = path
        kind = ("0x10de", "0x030200", "nvidia") if is_gpu else ("0x1000", "0x060400", "pcieport")
        machine.add_function(path, *kind, 0)
        machine.set(address, "current_link_width", re.search(r"LnkSta:.*Width x(\d+)", block)[1])
        machine.set(address, "config", config_space(0b1100 if re.search(r"ACSCtl:.*ReqRedir\+", block) else 0))
        if is_gpu:
            machine.add_gpu(PciInfo=[0, int(address[5:7], 16), 0])
    assert len(machine.passive("--strict", status=0)["node"]["gpus"]) == 8


def test_the_infiniband_ports_of_a_dgx(server, captures):
    for path, content in json.loads((captures / "gcm_learn_good.json").read_text()).items():
        if "/infiniband/" in path and "/ports/" in path:
            server.write("sys/class/infiniband/" + path.partition("/infiniband/")[2], content.strip())
    assert 200 in {nic["gbit_per_s"] for nic in server.passive(status=0)["node"]["nics"]}
