// The table at the heart of a claim for several nodes.
#pragma once

#include "model/comparison.hpp"

namespace gpuvet::compare {

/// One entry for each GPU, other part or whole node that a finding blames, the worst first. That something was not
/// tested is no fault, so it gives no entry.
std::vector<FaultyPart> faulty_parts(const Comparison& comparison);

}  // namespace gpuvet::compare
