// The kernel of memory.unified.
#pragma once

#include "gpu/owners.hpp"

namespace gpuvet::checks {

/// C = A B, for row-major square matrices of floats whose size is a multiple of 32.
void multiply_small(gpu::View a, gpu::View b, gpu::View c, unsigned size, cudaStream_t stream);

}  // namespace gpuvet::checks
