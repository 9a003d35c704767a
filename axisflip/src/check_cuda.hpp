// Turns CUDA's error codes into exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "problem.hpp"

namespace axisflip::detail {

/// Throws an error of CUDA's, and clears it, so that the caller's next call does not report it again.
inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw Failure(AXISFLIP_CUDA_ERROR, std::string("CUDA: ") + cudaGetErrorString(status));
}

}  // namespace axisflip::detail
