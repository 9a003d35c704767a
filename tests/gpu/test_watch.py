"""`gpuvet watch` on real PyTorch jobs. Run it with a Python that has torch, torchvision and transformers.

The job with a CPU quota needs QUOTA_CGROUP: a cgroup with cpu.max set to one CPU, which this user may join.
"""

import importlib.util
import os

import pytest
from jobs import Job

# For each job: how long to watch, and the state, the ranks and the finding of its answer. A hang needs 10 s to show.
# Whole watches of 30 s have the longest intervals, and shorter ones save time.
JOBS = {
    "transformer": ("5s", "healthy", [], None),
    "convolutional": ("5s", "healthy", [], None),
    "inference": ("5s", "healthy", [], None),
    "checkpoints": ("30s", "healthy", [], None),
    "slow-loader": ("5s", "slow", [], "watch.data_loader"),
    "one-cpu": ("5s", "slow", [], "watch.cpu"),
    "cpu-quota": ("5s", "slow", [], "watch.cpu"),
    "slow-rank": ("6s", "slow", [2], "watch.late_rank"),
    "stuck-rank": ("12s", "hung", [2], "watch.stall"),
    "stopped-rank": ("8s", "hung", [2], "watch.stopped"),
}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """All start together, because loading PyTorch takes longer than a watch."""
    if not all(importlib.util.find_spec(name) for name in ("torch", "torchvision", "transformers")):
        pytest.skip("this Python lacks torch, torchvision or transformers")
    if not os.path.exists("/dev/nvidiactl"):
        pytest.skip("no NVIDIA GPU")
    folder = tmp_path_factory.mktemp("jobs")
    started = {name: Job(name, folder / name) for name in (*JOBS, "gemm", "copies")}
    yield started
    for job in started.values():
        job.end()


@pytest.mark.parametrize("name", JOBS)
def test_a_real_job_gets_its_answer(gpuvet, jobs, tmp_path, name):
    if name == "cpu-quota" and "QUOTA_CGROUP" not in os.environ:
        pytest.skip("QUOTA_CGROUP is not set")
    duration, state, ranks, code = JOBS[name]
    with jobs[name]:
        report = gpuvet.report("watch", "--duration", duration, "--out", tmp_path / name)
    assert (report["job"]["state"], report["job"]["ranks"], report.codes()) == (state, ranks, [code] if code else [])


def test_a_second_process_on_the_gpu_is_named(gpuvet, jobs, tmp_path):
    with jobs["gemm"], jobs["copies"] as second:
        report = gpuvet.report("watch", "--duration", "8s", "--out", tmp_path / "second-process")
    assert report.codes() == ["watch.shared_gpu"] and f"process {second.processes[0].pid}" in report["job"]["summary"]
