import pytest


@pytest.fixture(autouse=True)
def needs_gpu(gpuvet):
    if not gpuvet.report("run", "--level", "passive")["node"]["gpus"]:
        pytest.skip("no NVIDIA GPU")
