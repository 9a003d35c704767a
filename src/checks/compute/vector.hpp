// The kernels of compute.vector: chains of multiply-adds on the vector units.
#pragma once

#include "checks/compute/chains.hpp"
#include "gpu/owners.hpp"

namespace gpuvet::checks {

constexpr unsigned vector_block_threads = 256;

/// One thread for each 8-byte checksum, in whole blocks.
void launch_chains(ChainType type, unsigned steps, gpu::View checksums, cudaStream_t stream);

}  // namespace gpuvet::checks
