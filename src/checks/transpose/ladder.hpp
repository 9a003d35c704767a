// The kernels of transpose.ladder: matrix transposes from the naive to the tuned.
#pragma once

#include "gpu/owners.hpp"

namespace gpuvet::checks {

constexpr unsigned ladder_tile = 32;

/// fine transposes within each tile, and leaves the tiles in place. coarse does the opposite.
enum class Rung { copy, shared_copy, naive, coalesced, padded, diagonal, fine, coarse };

/// On a square matrix of 4-byte elements, whose size is a multiple of the tile.
void run_rung(Rung rung, gpu::View to, gpu::View from, unsigned size, cudaStream_t stream);

}  // namespace gpuvet::checks
