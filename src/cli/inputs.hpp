// The files that say what a machine is held to, and those that `gpuvet report` reads.
#pragma once

#include "cli/commands.hpp"

namespace gpuvet::cli {

/// A report, a cluster's report, or the output of nvidia-smi -q -x.
std::variant<Report, ClusterReport> load_any_report(const std::string& file);
/// Refuses a cluster's.
Report load_report(const std::string& file);

/// Sets those of the two that the flags name.
void load_order_and_baseline(const ReportFlags& flags, std::optional<Order>& order, std::optional<Baseline>& baseline);

}  // namespace gpuvet::cli
