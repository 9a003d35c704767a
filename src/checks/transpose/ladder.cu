#include "checks/transpose/ladder.hpp"

#include <array>

namespace gpuvet::checks {
namespace {

constexpr unsigned ladder_rows = 8;

template <Rung Kind>
__global__ void rung_kernel(unsigned* __restrict__ to, const unsigned* __restrict__ from, unsigned size) {
  constexpr bool copies = Kind == Rung::copy || Kind == Rung::shared_copy;
  constexpr bool turns_within = !copies && Kind != Rung::coarse;
  constexpr bool moves_tiles = !copies && Kind != Rung::fine;
  constexpr unsigned padding = Kind == Rung::shared_copy || Kind == Rung::coalesced ? 0 : 1;

  const unsigned across = Kind == Rung::diagonal ? (blockIdx.x + blockIdx.y) % gridDim.x : blockIdx.x;
  const unsigned down = Kind == Rung::diagonal ? blockIdx.x : blockIdx.y;
  from += (std::size_t{down} * size + across) * ladder_tile;
  to += (moves_tiles ? std::size_t{across} * size + down : std::size_t{down} * size + across) * ladder_tile;
  const unsigned x = threadIdx.x;
  const auto each_row = [](auto visit) {
#pragma unroll
    for (unsigned step = 0; step < ladder_tile; step += ladder_rows) visit(threadIdx.y + step);
  };

  if constexpr (Kind == Rung::copy || Kind == Rung::naive) {
    each_row([&](unsigned y) { to[turns_within ? x * size + y : y * size + x] = from[y * size + x]; });
  } else {
    __shared__ unsigned tile[ladder_tile][ladder_tile + padding];
    each_row([&](unsigned y) { tile[y][x] = from[y * size + x]; });
    __syncthreads();
    each_row([&](unsigned y) { to[y * size + x] = turns_within ? tile[x][y] : tile[y][x]; });
  }
}

}  // namespace

void run_rung(Rung rung, gpu::View to, gpu::View from, unsigned size, cudaStream_t stream) {
  const std::array kernels{rung_kernel<Rung::copy>,      rung_kernel<Rung::shared_copy>, rung_kernel<Rung::naive>,
                           rung_kernel<Rung::coalesced>, rung_kernel<Rung::padded>,      rung_kernel<Rung::diagonal>,
                           rung_kernel<Rung::fine>,      rung_kernel<Rung::coarse>};
  const auto kernel = kernels.at(static_cast<std::size_t>(rung));
  kernel<<<dim3(size / ladder_tile, size / ladder_tile), dim3(ladder_tile, ladder_rows), 0, stream>>>(
      to.as<unsigned>(), from.as<unsigned>(), size);
  gpu::check_launch();
}

}  // namespace gpuvet::checks
