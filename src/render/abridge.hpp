// Reduces a report's results to what a terminal should show: the measurements that were judged.
#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

struct Omissions {
  /// The checks that passed, and of which nothing is left.
  std::vector<std::string> checks;
  std::size_t measurements = 0;
};

/// Keeps the measurements that have a threshold, count faults or are flagged on some GPU. Of a sweep that passed, it
/// keeps the two ends.
Omissions abridge(Report& report);

}  // namespace gpuvet::render
