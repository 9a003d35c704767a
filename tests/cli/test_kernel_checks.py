"""scripts/check_kernels.sh, which the build runs on every kernel."""

import re
import subprocess

import pytest

BULK_COPY = """__global__ void copy(const void* from, unsigned to, unsigned barrier) {
  asm volatile("cp.async.bulk.shared::%s.global.mbarrier::complete_tx::bytes [%%0], [%%1], 128, [%%2];"
               ::"r"(to), "l"(from), "r"(barrier) : "memory");
}"""
SPILL = """__global__ void __launch_bounds__(1024, 1) keep(volatile float* data) {
  float held[96];
  _Pragma("unroll") for (int n = 0; n < 96; ++n) held[n] = data[n];
  _Pragma("unroll") for (int n = 0; n < 96; ++n) data[n] = held[95 - n];
}"""


@pytest.mark.parametrize(
    ("kernel", "error"), [(BULK_COPY % "cta", ""), (BULK_COPY % "cluster", "calls into the driver"), (SPILL, "spill")]
)
def test_a_driver_call_or_a_spill_fails_the_build(gpuvet, tmp_path, kernel, error):
    nvcc = re.search(r"^CMAKE_CUDA_COMPILER:\w+=(.*)", (gpuvet.build / "CMakeCache.txt").read_text(), re.M)[1]
    if "sm_120" not in subprocess.check_output([nvcc, "--list-gpu-code"], text=True):
        pytest.skip("this CUDA has no sm_120")
    (tmp_path / "kernel.cu").write_text(kernel)
    command = [gpuvet.root / "scripts/check_kernels.sh", nvcc, "-arch=sm_120", "-fatbin", "kernel.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode != 0) == bool(error) and error in done.stderr
