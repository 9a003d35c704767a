#include "checks/compute/vector.hpp"

#include "checks/compute/chains.cuh"

namespace gpuvet::checks {
namespace {

template <class Chain>
__global__ void __launch_bounds__(vector_block_threads) chains_kernel(gpu::Word* checksums, unsigned steps) {
  const auto thread = static_cast<unsigned>(gpu::thread_number());
  checksums[thread] = run_chains<Chain>(thread, steps);
}

}  // namespace

void launch_chains(ChainType type, unsigned steps, gpu::View checksums, cudaStream_t stream) {
  const auto kernel = with_chain(type, [](auto chain) { return &chains_kernel<decltype(chain)>; });
  const auto blocks = gpu::blocks_for(checksums.bytes / 8, vector_block_threads);
  kernel<<<blocks, vector_block_threads, 0, stream>>>(checksums.as<gpu::Word>(), steps);
  gpu::check_launch();
}

}  // namespace gpuvet::checks
