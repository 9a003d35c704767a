// The kernels of memory.integrity, which write and verify patterns in all of a GPU's memory.
#pragma once

#include <cstdint>

#include "gpu/tally.hpp"

namespace gpuvet::checks {

struct MarchPattern {
  std::uint64_t word = 0;
  /// Each word is the one before it, turned by a bit.
  bool rotating = false;
};

struct MarchStep {
  bool checks, writes, downwards;
  MarchPattern expected = {}, next = {};
};

/// Checks and rewrites each word in one visit. Blocks start in the order of their addresses, or its reverse.
void march(gpu::View view, const MarchStep& step, gpu::Tally* tally, cudaStream_t stream);

}  // namespace gpuvet::checks
