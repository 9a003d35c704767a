// Turns CUDA's error codes into exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace gpuvet::gpu {

struct CudaError : std::runtime_error {
  CudaError(cudaError_t status, const char* doing)
      : std::runtime_error(std::string(doing) + ": " + cudaGetErrorString(status) + " (CUDA error " +
                           std::to_string(status) + ")"),
        code(status) {}
  cudaError_t code;
};

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report this error as its own
  throw CudaError(status, doing);
}

inline void check_launch() { check(cudaGetLastError(), "launching a kernel"); }

}  // namespace gpuvet::gpu
