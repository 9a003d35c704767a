// The kernels of memory.latency, which follow a chain of pointers.
#pragma once

#include "gpu/tally.hpp"

namespace gpuvet::checks {

enum class ChasePath { shared, through_l1, past_l1 };

/// Links are a cache line apart, and a power of two in number.
constexpr unsigned chase_link_bytes = 128;
constexpr unsigned chase_shared_links = 128;

/// One cycle through all links, in an order that no prefetcher follows.
__host__ __device__ constexpr unsigned next_link(unsigned link, unsigned links) {
  return (link * 1664525U + 1013904223U) & (links - 1);
}

void build_chain(gpu::View chain, cudaStream_t stream);

/// One thread follows `steps` links from `start`, and writes the last one's number as an 8-byte word.
void chase(ChasePath path, gpu::View chain, unsigned start, unsigned steps, gpu::View end, cudaStream_t stream);

}  // namespace gpuvet::checks
