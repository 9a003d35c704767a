"""What other drivers and other platforms answer, on the test NVML."""

import pytest
from machine import UPTIME

IN_PROGRESS = {"GpuFabricInfoV": [2, 0, 0]}


@pytest.mark.parametrize("driver", ["535.54.03", "535.104.05"])
def test_every_process_is_read_whatever_the_size_of_its_record(lone, driver):
    lone.nvml["DriverVersion"] = driver
    lone.gpus[0]["Compute"] = [[100 + n, 2**20 * n] for n in range(70)]
    processes = lone.passive()["node"]["gpus"][0]["usage"]["processes"]
    assert [[process["pid"], process["memory_bytes"]] for process in processes] == lone.gpus[0]["Compute"]


def test_temperature_thresholds_follow_from_the_tlimit_fields(lone):
    lone.gpus[0] |= {"MarginTemperature": 54, "Field:193:0": -8, "Field:194:0": -2}
    thermal = lone.passive(status=0)["node"]["gpus"][0]["thermal"]
    assert (thermal["gpu_c"], thermal["slowdown_c"], thermal["shutdown_c"]) == (33, 89, 95)


@pytest.mark.parametrize(("field", "seconds", "codes"), [(270, 0.04, 0), (270, 900, 1), (271, 300, 1)])
def test_minutes_of_hardware_throttling_warn(lone, field, seconds, codes):
    lone.gpus[0][f"Field:{field}:0"] = int(seconds * 1e9)
    assert lone.passive().codes() == ["clock.past_slowdown"] * codes


def test_a_fabric_may_be_starting_just_after_the_driver_was_loaded(lone):
    lone.gpus[0] |= IN_PROGRESS
    lone.log("NVRM: loading NVIDIA UNIX x86_64 Kernel Module", hours_ago=UPTIME // 3600)
    assert lone.passive(status=1).codes() == ["fabric.not_ready"]
    lone.log("NVRM: loading NVIDIA UNIX x86_64 Kernel Module", hours_ago=0)
    assert lone.passive(status=3).codes() == ["fabric.starting"]


def test_the_fabric_mode_is_read_from_the_file_that_fabric_manager_was_given(server):
    for gpu in server.gpus:
        gpu |= IN_PROGRESS
    server.log_in()
    server.add_nvswitch()
    server.write("proc/77/comm", "nv-fabricmanage")
    server.write("proc/77/cmdline", b"/usr/bin/nv-fabricmanager\0-c\0/etc/fm.cfg\0")
    server.write("etc/fm.cfg", "# FABRIC_MODE=0\nFABRIC_MODE_RESTART=0\nFABRIC_MODE=1")
    assert server.passive(status=0).codes("info", "warn") == ["fabric.partitioned"]


def test_amd_gpus_are_named_and_not_judged(bare):
    bare.add_function("pci0000:10/0000:10:00.0", "0x1002", "0x120000", "amdgpu", 0, "0x74a1")
    assert "AMD" in bare.passive(status=3).finding("gpu.other_vendor")["message"]
