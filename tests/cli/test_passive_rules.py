import pytest
from machine import (
    DRIVER,
    DRIVER_NOT_LOADED,
    GPU_IS_LOST,
    NO_PERMISSION,
    UNKNOWN,
    VERSION_MISMATCH,
    gpu_address,
    gpu_uuid,
)


def test_a_healthy_server_is_a_plain_pass(server):
    report = server.passive("--strict", status=0)
    assert (report["verdict"], report["findings"], len(report["results"])) == ("pass", [], 9)


@pytest.mark.parametrize(
    ("answers", "code", "verdict"),
    [
        ({"TotalEccErrors:1:0": 2}, "ecc.uncorrected", "fail"),
        ({"TotalEccErrors:1:1": 2}, "ecc.history", "pass"),
        ({"RemappedRows": [0, 0, 0, 1]}, "memory.remap_failed", "fail"),
        ({"RemappedRows": [1, 0, 1, 0]}, "memory.repair_pending", "warn"),
        ({"RetiredPagesPendingStatus": 1}, "memory.repair_pending", "warn"),
        ({"CurrentClocksThrottleReasons": 0x88}, "clock.power_brake", "fail"),
        ({"CurrentClocksThrottleReasons": 0x48}, "clock.hw_slowdown", "fail"),
        ({"CurrentClocksThrottleReasons": 0x20}, "clock.thermal", "warn"),
        ({"CurrPcieLinkWidth": 8}, "link.width", "fail"),
        ({"Temperature:0": {"error": GPU_IS_LOST}}, "gpu.lost", "fail"),
        ({"RemappedRows": {"error": 16}}, "gpu.lost", "fail"),
        ({"Compute": [[4242, 2**30]]}, "gpu.in_use", "pass"),
    ],
)
def test_one_gpu_of_eight_is_blamed_alone(server, answers, code, verdict):
    server.gpus[3] |= answers
    report = server.passive(status=int(verdict == "fail"))
    assert [(f["code"], f["gpus"]) for f in report["findings"]] == [(code, [gpu_uuid(3)])]
    assert report["verdict"] == verdict


@pytest.mark.parametrize(
    "answers",
    [
        {"CurrPcieLinkGeneration": 1},
        {"CurrentClocksThrottleReasons": 0x04},
        {"TotalEccErrors:0:1": 9},
        {"EccMode": {"error": 3}, "RemappedRows": {"error": NO_PERMISSION}},
        {"Name": "Tesla T4", "CurrPcieLinkWidth": 8},
    ],
)
def test_ordinary_states_raise_nothing(lone, answers):
    lone.gpus[0] |= answers
    assert lone.passive("--strict", status=0)["findings"] == []


def test_slots_all_wired_x8_are_one_warning(server):
    for gpu in server.gpus:
        gpu["CurrPcieLinkWidth"] = 8
    assert len(server.passive(status=0).finding("link.width")["gpus"]) == 8
    assert server.passive("--strict", status=1)["verdict"] == "warn"


def test_a_lost_gpu_is_named_by_its_address(server):
    server.gpus[6]["Handle"] = {"error": UNKNOWN}
    assert server.passive(status=1).finding("gpu.lost")["gpus"] == [gpu_address(6)]
    assert server.passive("--gpus", "0", status=0).codes() == []


def test_a_gpu_with_no_driver_fails_and_hidden_ones_do_not(lone):
    lone.add_slot(1, "vfio-pci")
    lone.add_slot(2, "nvidia")
    assert lone.passive("--strict", status=0).codes("info") == ["gpu.hidden"]
    lone.add_slot(3, None)
    assert lone.passive(status=1).finding("gpu.unbound")["gpus"] == [gpu_address(3)]


def test_a_gpu_that_the_scheduler_withholds_is_ordinary(server):
    server.gpus[0]["Handle"] = {"error": NO_PERMISSION}
    server.gpuvet.env["CUDA_VISIBLE_DEVICES"] = "0"
    assert [g["index"] for g in server.passive("--strict", status=0)["node"]["gpus"] if g["selected"]] == [1]


def test_no_gpu_and_no_driver_are_told_apart(bare):
    bare.nvml["Init"] = {"error": DRIVER_NOT_LOADED}
    assert "login node" in bare.run(status=3).finding("gpu.none")["action"]
    bare.add_slot(0, "nouveau")
    report = bare.run("--gpus", "0", status=3)
    assert report.codes() == ["driver.missing"] and "nouveau" in report.finding("driver.missing")["message"]


def test_a_container_that_lost_its_gpus_blames_none(lone):
    lone.nvml["Init"] = {"error": UNKNOWN}
    assert lone.run(status=3).codes() == ["gpu.no_access"]


def test_a_module_of_another_version_fails_with_both(lone):
    lone.write("sys/module/nvidia/version", "570.1")
    message = lone.passive(status=1).finding("driver.mismatch")["message"]
    assert "570.1" in message and DRIVER in message
    lone.nvml["Init"] = {"error": VERSION_MISMATCH}
    assert lone.passive(status=1).codes() == ["driver.mismatch"]


def test_a_lost_gpu_cannot_hide_behind_its_uuid(server):
    server.gpus[1]["Handle"] = {"error": GPU_IS_LOST}
    assert server.passive("--gpus", gpu_uuid(1), status=1).codes() == ["gpu.lost"]
    server.gpuvet.env["CUDA_VISIBLE_DEVICES"] = ",".join(map(gpu_uuid, range(3)))
    assert [g["index"] for g in server.passive(status=1)["node"]["gpus"] if g["selected"]] == [0, 1, 2]


def test_a_gpu_that_answers_nothing_is_no_pass(lone):
    lone.gpus[0] |= {"MemoryInfo": {"error": UNKNOWN}, "Temperature:0": {"error": UNKNOWN}}
    assert lone.passive(status=3).codes() == ["run.error"]
    lone.nvml["gpus"] = {"error": GPU_IS_LOST}
    assert lone.passive(status=1).codes() == ["gpu.lost"]
