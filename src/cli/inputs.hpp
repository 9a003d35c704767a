// The files that say what a machine is held to, and those that `gpuvet report` reads.
#pragma once

#include "cli/commands.hpp"
#include "formats/evidence/merger.hpp"

namespace gpuvet::cli {

using AnyReport = std::variant<Report, ClusterReport>;
/// A report, or else what other tools printed.
using Content = std::variant<AnyReport, formats::FileEvidence>;

/// Tells its format by its content. A bundle, and a folder that --out wrote, stand for their report.
Content load_content(const std::string& path);
[[noreturn]] void refuse_as_unknown(const std::string& path);

/// A folder gives its files, unless --out wrote it.
std::vector<std::string> files_under(const std::vector<std::string>& paths);

/// The files of one machine, or folders that hold them, merged. In a folder, a file of no known format is skipped.
AnyReport load_any_report(const std::vector<std::string>& paths);
/// Refuses a cluster's.
Report load_report(const std::vector<std::string>& paths);

/// The value of --expect: a TOML file, or a short description such as "8x H100 SXM".
Order load_order(const std::string& file_or_description);

/// Sets those of the two that the flags name.
void load_order_and_baseline(const ReportFlags& flags, std::optional<Order>& order,
                             std::optional<RunSummary>& baseline);

}  // namespace gpuvet::cli
