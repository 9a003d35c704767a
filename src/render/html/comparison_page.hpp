// The page of `gpuvet compare`. With an order it is the acceptance document, and ends with lines to sign.
#pragma once

#include "model/comparison.hpp"

namespace gpuvet::render {

std::string comparison_html(const Comparison& comparison);

}  // namespace gpuvet::render
