#include "checks/memory/latency.hpp"

#include "gpu/device.cuh"

namespace gpuvet::checks {
namespace {

// A link holds the next one's index in words, so that a step is one address and one load.
constexpr unsigned link_words = chase_link_bytes / 4;

__global__ void build_chain_kernel(unsigned* chain, unsigned links) {
  if (const auto link = gpu::thread_number(); link < links)
    chain[link * link_words] = next_link(link, links) * link_words;
}

template <ChasePath Path>
__global__ void chase_kernel(const unsigned* chain, unsigned start, unsigned steps, gpu::Word* end) {
  unsigned at = start * link_words;
  if constexpr (Path == ChasePath::shared) {
    __shared__ unsigned copy[chase_shared_links * link_words];
    for (unsigned link = 0; link < chase_shared_links; ++link) copy[link * link_words] = chain[link * link_words];
    for (unsigned step = 0; step < steps; ++step) at = copy[at];
  } else {
    for (unsigned step = 0; step < steps; ++step) {
      // NOLINTNEXTLINE(bugprone-branch-clone): they differ in the cache operator
      if constexpr (Path == ChasePath::through_l1) {
        asm volatile("ld.global.ca.u32 %0, [%1];" : "=r"(at) : "l"(chain + at));
      } else {
        asm volatile("ld.global.cg.u32 %0, [%1];" : "=r"(at) : "l"(chain + at));
      }
    }
  }
  *end = at / link_words;
}

}  // namespace

void build_chain(gpu::View chain, cudaStream_t stream) {
  const auto links = chain.bytes / chase_link_bytes;
  build_chain_kernel<<<gpu::blocks_for(links, 256), 256, 0, stream>>>(chain.as<unsigned>(), links);
  gpu::check_launch();
}

void chase(ChasePath path, gpu::View chain, unsigned start, unsigned steps, gpu::View end, cudaStream_t stream) {
  auto kernel = path == ChasePath::shared ? chase_kernel<ChasePath::shared> : chase_kernel<ChasePath::through_l1>;
  if (path == ChasePath::past_l1) kernel = chase_kernel<ChasePath::past_l1>;
  kernel<<<1, 1, 0, stream>>>(chain.as<unsigned>(), start, steps, end.as<gpu::Word>());
  gpu::check_launch();
}

}  // namespace gpuvet::checks
