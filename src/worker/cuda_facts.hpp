// Reads what CUDA says about the GPUs.
#pragma once

#include <string>
#include <vector>

#include "model/gpu.hpp"

namespace gpuvet::worker {

/// The CUDA that this program was built with. It starts nothing.
std::string cuda_runtime_version();

/// The identity and attributes of each GPU that CUDA shows, in CUDA's order. It opens no context, and throws
/// gpu::CudaError where CUDA does not start.
std::vector<Gpu> list_cuda_gpus();

}  // namespace gpuvet::worker
