"""The default command on whole simulated machines. They prove control flow and blame, never speed."""

import shutil

import pytest
from whole_machines import H100 as H100_MODEL
from whole_machines import MACHINES, WholeMachine, cloud_vm, dgx_spark, gb200_tray, hgx_b200, mixed_geforce
from wiring import TIMEOUT_SECONDS


@pytest.fixture
def pair(tmp_path, gpuvet):
    return WholeMachine(tmp_path, gpuvet, H100_MODEL, 2, 350)


@pytest.mark.parametrize("make", MACHINES)
def test_a_healthy_machine_passes_with_every_check(make, tmp_path, gpuvet):
    machine = make(tmp_path, gpuvet)
    report = machine.run("--strict", status=0)
    skipped = {result["check"] for result in report["results"] if result["status"] != "pass"}
    assert skipped == ({"link.peer", "collective"} if len(machine.gpus) == 1 else set())
    assert report.value("compute.cores", "tested") == machine.model.sms
    assert report.value("memory.integrity", "covered") > 45 and report.value("compute.tensor", "fp16") > 0
    assert ("FP4" in dict(report.unseen())) == (machine.model.capability >= 100)
    assert ("tcgen05 instructions" in dict(report.unseen())) == (make in (hgx_b200, gb200_tray))


@pytest.mark.parametrize("make", [cloud_vm, dgx_spark])
def test_its_twin_with_slow_memory_does_not(make, tmp_path, gpuvet):
    machine = make(tmp_path, gpuvet)
    machine.scenario["memory_gb_per_s"] /= 2
    assert machine.vet(only="memory.bandwidth", status=1) == [("fail", "memory.slow", [0])]


def test_a_geforce_card_far_below_every_brand_is_slow(tmp_path, gpuvet):
    machine = mixed_geforce(tmp_path, gpuvet)
    machine.scenario["gpus"][2]["speed"] = 0.8
    assert machine.vet(only="compute.vector") == [("warn", "compute.slow", [2])]


def nccl_built_with(cuda, gpuvet, folder):
    """A copy of the simulated NCCL, whose line of the log names another CUDA."""
    original = gpuvet.program.with_name("libnccl.so.2").read_bytes()
    folder.mkdir(parents=True)
    (folder / "libnccl.so.2").write_bytes(original.replace(b"+cuda12.9", f"+cuda{cuda}".encode()))
    return str(folder)


@pytest.mark.parametrize("make", [mixed_geforce, gb200_tray])
def test_an_nccl_with_no_code_for_blackwell_is_passed_over(make, tmp_path, gpuvet):
    machine = make(tmp_path, gpuvet)
    machine.scenario["nccl_version"] = 22602
    gpuvet.env["GPUVET_LIBRARIES"] = nccl_built_with("12.2", gpuvet, tmp_path / "old")
    gpuvet.env["LD_LIBRARY_PATH"] += ":" + nccl_built_with("12.8", gpuvet, tmp_path / "new")
    gpuvet.env["LD_DEBUG"], gpuvet.env["LD_DEBUG_OUTPUT"] = "files", str(tmp_path / "loader")
    gpuvet.env["CUDA_HOME"] = str(tmp_path / "toolkit")
    shutil.copytree(tmp_path / "new", tmp_path / "toolkit/lib64")
    assert machine.vet(only="collective", status=0) == []
    loaded = "".join(log.read_text() for log in tmp_path.glob("loader.*"))
    assert f"calling init: {tmp_path}/new/" in loaded or f"calling init: {tmp_path}/toolkit/" in loaded


def test_nccl_starts_in_a_container_that_denies_numa_calls(pair):
    pair.scenario |= {"nccl_version": 22501, "denies_numa_calls": True}
    assert pair.vet(only="collective", status=0) == []
    pair.gpuvet.env["NCCL_CUMEM_HOST_ENABLE"] = "1"
    assert pair.vet(only="collective", status=3) == [("warn", "collective.unavailable", [])]


def test_an_illegal_address_in_a_collective_is_not_put_on_one_gpu(pair):
    pair.plant("illegal address", 1, "collective")
    assert pair.vet(only="collective", status=1) == [("fail", "collective.error", [0, 1])]
    assert pair.report["remedy"] == "retest"


def test_a_library_may_take_longer_than_the_timeout_to_load(tmp_path, gpuvet):
    machine = cloud_vm(tmp_path, gpuvet)
    machine.scenario["cublaslt_load_seconds"] = TIMEOUT_SECONDS + 0.5
    assert machine.vet(only=None, status=0) == []


def test_a_library_that_never_loads_is_named_and_no_gpu_is_blamed(tmp_path, gpuvet):
    machine = cloud_vm(tmp_path, gpuvet)
    machine.scenario["cublaslt_load_seconds"] = 100
    report = machine.run("--only", "memory.integrity,compute.tensor,link.host", "--timeout", "2s", status=3)
    finding = report.finding("run.slow_load")
    assert not report.codes("fail") and not finding["gpus"] and "libcublasLt.so.12" in finding["message"]
    assert report.result("link.host")["status"] == "pass"


def test_the_checks_between_gpus_wait_for_workers_that_are_slow_to_end(pair):
    pair.scenario["exit_seconds"] = 2
    assert pair.vet(status=0) == []
    assert pair.report.result("collective")["status"] == "pass"
