// When a direct kernel beats the tile kernel, which one, and how its threads are spread. The rules follow timings of
// every spread on an H100.
#pragma once

#include "direct_layout.hpp"

namespace axisflip::detail {

/// Whether the tensor is small enough to stay in the cache, so that a launch's latency counts and DRAM does not.
bool is_small(const Problem& problem, const Device& device);

/// Whether the tile kernel should have the problem, if it can take it.
bool wants_tiles(const Problem& problem, const Setting& setting);

/// For a problem that fits a walk. A block has 2^thread_bits threads, where that is given.
void plan_direct(const Problem& problem, const Setting& setting, DirectKernel& kernel, uint32_t thread_bits = 0);

/// A direct kernel's time, as a multiple of a plain copy's.
double direct_cost(const Problem& problem, Direct kind);

}  // namespace axisflip::detail
