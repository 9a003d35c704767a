#pragma once

#include "model/comparison.hpp"

namespace gpuvet::render {

/// Its verdict and findings, for what it shares with a node's report.
Report as_report(const Comparison& comparison);

std::string comparison_text(const Comparison& comparison, bool colour);
std::string comparison_markdown(const Comparison& comparison);
std::string comparison_html(const Comparison& comparison);
/// A row for each host of a fleet, and otherwise for each figure of each run.
std::string comparison_csv(const Comparison& comparison);
std::string comparison_junit(const Comparison& comparison, bool strict);

}  // namespace gpuvet::render
