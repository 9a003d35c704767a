// The formats of `gpuvet compare`.
#pragma once

#include "model/comparison.hpp"

namespace gpuvet::render {

std::string comparison_text(const Comparison& comparison, bool colour);
std::string comparison_markdown(const Comparison& comparison);
std::string comparison_html(const Comparison& comparison);
/// A row for each host of a fleet, and otherwise for each figure of each run.
std::string comparison_csv(const Comparison& comparison);
std::string comparison_junit(const Comparison& comparison, bool strict);

}  // namespace gpuvet::render
