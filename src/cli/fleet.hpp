// Reads the reports of many nodes and compares them, for `gpuvet compare` and `gpuvet bundle`.
#pragma once

#include "cli/commands.hpp"
#include "render/redaction.hpp"

namespace gpuvet::cli {

struct FleetFlags {
  std::vector<std::string> paths;
  /// A file of host names, or a host list.
  std::optional<std::string> roster;
  ReportFlags report;
};

struct Fleet {
  /// Redacted, if the flags ask for that.
  Comparison comparison;
  /// It knows the aliases that the comparison has.
  Redaction redaction;
  std::optional<Order> order;
  /// The files that hold one report each, of the hosts that warn or fail.
  std::vector<std::string> reports_of_bad_hosts;
  bool has_node_reports = false;
};

/// Files that cannot be read are named on standard error, and listed in the comparison. Throws InputError if none can.
Fleet compare_files(const FleetFlags& flags);

void add_roster_flag(CommandSpec& command, std::optional<std::string>& roster);

}  // namespace gpuvet::cli
