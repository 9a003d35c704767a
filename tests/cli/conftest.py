import pytest
from machine import Machine


@pytest.fixture
def server(tmp_path, gpuvet):
    return Machine(tmp_path, gpuvet, 8)


@pytest.fixture
def lone(tmp_path, gpuvet):
    return Machine(tmp_path, gpuvet, 1)


@pytest.fixture
def bare(tmp_path, gpuvet):
    return Machine(tmp_path, gpuvet, 0)
