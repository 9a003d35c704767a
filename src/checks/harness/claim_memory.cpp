#include "checks/harness/claim_memory.hpp"

#include <algorithm>

namespace gpuvet::checks {

std::vector<gpu::Buffer> claim_memory(const Context& context) {
  constexpr std::size_t smallest = 16 * gpu::mib;
  std::vector<gpu::Buffer> pieces;
  auto left = context.usable_memory() / smallest * smallest;
  for (auto size = 4 * gpu::gib; size >= smallest && left > 0;) {
    try {
      left -= pieces.emplace_back(gpu::Buffer::device(std::min(size, left))).bytes;
    } catch (const gpu::CudaError& error) {
      if (error.code != cudaErrorMemoryAllocation) throw;
      size /= 2;
    }
    context.progress();
  }
  if (pieces.empty()) throw gpu::CudaError(cudaErrorMemoryAllocation, "claiming memory to test");
  return pieces;
}

}  // namespace gpuvet::checks
