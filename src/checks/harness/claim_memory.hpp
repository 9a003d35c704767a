#pragma once

#include "checks/harness/context.hpp"

namespace gpuvet::checks {

/// Takes all usable memory, in pieces that each keep a kernel short and fit around fragmentation.
std::vector<gpu::Buffer> claim_memory(const Context& context);

}  // namespace gpuvet::checks
