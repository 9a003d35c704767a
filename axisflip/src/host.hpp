#pragma once

#include "problem.hpp"

namespace axisflip::detail {

/// Moves the elements on the CPU, in the output's order. 0 threads: all.
void permute_on_host(const Problem& problem, const void* input, void* output, int threads);

}  // namespace axisflip::detail
