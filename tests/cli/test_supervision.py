"""Real workers that crash and hang, in the test NVML and in a broken libcuda."""

import json
import os
import signal
import time

import pytest
from machine import GIB, gpu_address, gpu_uuid, wait_until, workers_of


def start_stuck_run(machine, *arguments):
    machine.gpuvet.env["FAKE_CUDA_VICTIM"] = gpu_uuid(0)
    run = machine.gpuvet.start("run", *arguments, *machine.flags())

    def in_cuda(worker):
        try:
            return "libcuda.so" in (worker / "maps").read_text()
        except OSError:
            return False

    wait_until(lambda: any(map(in_cuda, workers_of(machine))))
    return run


@pytest.mark.parametrize("fault", ["hang", "crash"])
def test_a_fault_in_nvml_start_up_keeps_the_host_inventory(lone, fault):
    lone.nvml["Init"] = {"do": fault}
    report = lone.run("--timeout", "1s", status=1)
    assert "NVML start-up" in report.finding(f"run.{fault}")["message"]
    assert report["seconds"] < 1 + 5
    assert report["node"]["hostname"] == "node-7" and not workers_of(lone)


@pytest.mark.parametrize("fault", ["hang", "crash"])
def test_the_other_gpus_go_on(server, fault):
    server.gpus[2]["Serial"] = {"do": fault}
    server.gpus[5]["Handle"] = {"do": fault}
    report = server.passive("--timeout", "2s", status=1)
    assert report.finding(f"run.{fault}")["gpus"] == [gpu_uuid(2), gpu_address(5)]
    assert [r["status"] for r in report["results"] if r["check"] == "health"].count("pass") == 6
    assert report["seconds"] < 2 + 5 and not workers_of(server)


@pytest.mark.parametrize("fault", ["hang", "crash"])
def test_a_fault_in_cuda_start_up(server, fault):
    server.gpuvet.env |= {"FAKE_CUDA": fault, "FAKE_CUDA_VICTIM": gpu_uuid(4)}
    finding = server.run("--timeout", "2s", status=1).finding(f"run.{fault}")
    assert finding["gpus"] == [gpu_uuid(4)] and "CUDA start-up" in finding["message"]
    assert not workers_of(server)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_a_valid_incomplete_report_and_no_process(lone, tmp_path, sent):
    run = start_stuck_run(lone, "--out", tmp_path / "out")
    run.send_signal(sent)
    assert run.wait() == (-sent if sent == signal.SIGKILL else 3)
    wait_until(lambda: not workers_of(lone))
    saved = tmp_path / "out/report.json"
    assert json.loads(saved.read_text())["verdict"] == "incomplete"
    assert lone.gpuvet.report("report", saved, status=3).result("health")["status"] == "pass"


def test_two_runs_never_load_one_gpu(lone):
    first = start_stuck_run(lone)
    assert lone.run("--force", status=3).codes() == ["gpu.locked"]
    lone.passive(status=0)
    # Another name for the same device file, as if the first run were in another container's network.
    lone.gpus[0]["UUID"] = gpu_uuid(9)
    assert lone.run(status=3).codes() == ["gpu.locked"]
    first.terminate()
    first.wait()
    assert "gpu.locked" not in lone.run().codes()


@pytest.mark.parametrize(
    ("answers", "code"),
    [
        ({"Compute": [[4242, GIB]]}, "gpu.in_use"),
        ({"MemoryInfo": [80 * GIB, 0, GIB // 2]}, "gpu.in_use"),
        ({"Compute": [[7, 2**25]], "MPSCompute": [[4242, GIB]]}, "gpu.in_use"),
        ({"Graphics": [[9, 30 * GIB]], "Compute": [[9, 30 * GIB]]}, "gpu.in_use"),
        ({"Graphics": [[9, 2**22]], "MemoryInfo": [80 * GIB, 0, GIB]}, "gpu.in_use"),
        ({"Graphics": [[9, GIB]], "MemoryInfo": [80 * GIB, 0, GIB], "UtilizationRates": 100}, "gpu.in_use"),
        ({"ComputeMode": 2}, "gpu.prohibited"),
        ({"MigMode": [1, 1]}, "gpu.mig_empty"),
    ],
)
def test_a_gpu_that_must_not_be_loaded_never_meets_cuda(lone, answers, code):
    lone.gpus[0] |= answers
    lone.nvml["ProcessName:7"] = "/usr/bin/nvidia-cuda-mps-server"
    lone.gpuvet.env |= {"FAKE_CUDA": "crash", "FAKE_CUDA_VICTIM": gpu_uuid(0)}
    report = lone.run(status=3)
    assert report.codes() == [code]
    assert (report.result("health")["status"], report.result("link.host")["status"]) == ("pass", "skipped")


@pytest.mark.parametrize(
    ("answers", "flags"),
    [
        ({"UtilizationRates": 100}, []),
        ({"Graphics": [[9, GIB]], "Compute": [[9, GIB]], "MemoryInfo": [8 * GIB, 0, GIB]}, []),
        ({"DisplayActive": 1, "MemoryInfo": [8 * GIB, 0, GIB]}, []),
        ({"Compute": [[7, 2**25]]}, []),
        ({"Compute": [[4242, GIB]]}, ["--force"]),
    ],
)
def test_a_free_or_forced_gpu_goes_on_to_cuda(lone, answers, flags):
    lone.gpus[0] |= answers
    lone.nvml["ProcessName:7"] = "/usr/bin/nvidia-cuda-mps-server"
    assert [incident["stage"] for incident in lone.run(*flags, status=3)["incidents"]] == ["CUDA start-up"]


def test_the_passive_level_never_loads_cuda(lone):
    lone.gpuvet.env |= {"FAKE_CUDA": "crash", "FAKE_CUDA_VICTIM": gpu_uuid(0), "CUDA_VISIBLE_DEVICES": gpu_uuid(0)}
    assert lone.passive(status=0)["incidents"] == []


def test_an_interrupt_keeps_the_faults_already_found(server):
    server.gpus[0]["Handle"], server.gpus[1]["Handle"] = {"error": 15}, {"do": "hang"}
    run = server.gpuvet.start("--format", "json", *server.flags())
    wait_until(lambda: len(workers_of(server)) > 2)
    time.sleep(2)
    run.terminate()
    assert [f["code"] for f in json.load(run.stdout)["findings"]] == ["gpu.lost", "run.interrupted"]
    assert run.wait() == 1


def test_info_reports_a_crash_in_cuda(lone):
    lone.gpuvet.env |= {"FAKE_CUDA": "crash", "FAKE_CUDA_VICTIM": gpu_uuid(0)}
    done = lone.gpuvet("info", *lone.flags())
    assert done.returncode == 3 and "run.crash" in done.stderr and gpu_uuid(0) in done.stdout


def test_the_driver_may_take_longer_than_the_timeout_to_start(lone):
    lone.nvml["InitNaps"] = 30
    lone.passive("--timeout", "1s", "--strict", status=0)


def test_time_in_which_the_run_was_suspended_is_no_hang(lone):
    lone.nvml["InitNaps"] = 10
    run = lone.gpuvet.start("--level", "passive", "--timeout", "0.5s", "--format", "brief", *lone.flags())
    wait_until(lambda: workers_of(lone))
    paused = [run.pid, *(int(worker.name) for worker in workers_of(lone))]
    for sent, seconds in ((signal.SIGSTOP, 2), (signal.SIGCONT, 0)):
        for process in paused:
            os.kill(process, sent)
        time.sleep(seconds)
    assert run.communicate()[0] == "PASS\n"
