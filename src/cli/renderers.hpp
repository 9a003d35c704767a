// The table from the name of a format to the function that writes it, for each kind of result.
#pragma once

#include <functional>

#include "model/cluster.hpp"
#include "model/comparison.hpp"

namespace gpuvet::cli {

struct Style {
  bool colour = false;
  /// Whether a warning counts as a failure.
  bool strict = false;
  /// Whether text shows the measurements that have no threshold too.
  bool all = false;
};

template <class Judged>
using Renderer = std::function<std::string(const Judged&, Style)>;

struct Format {
  std::string name;
  Renderer<Report> report;
  Renderer<ClusterReport> cluster;
  Renderer<Comparison> comparison;
  /// Empty where `gpuvet history` lacks the format.
  Renderer<HistoryView> history;
};

const std::vector<Format>& output_formats();

}  // namespace gpuvet::cli
