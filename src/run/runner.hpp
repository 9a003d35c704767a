// The schedule: probe the node, then run each check on every selected GPU.
#pragma once

#include <functional>

#include "run/probe.hpp"

namespace gpuvet::run {

struct RunOptions {
  std::vector<std::string> worker_program;
  ProbeOptions probe;
  Request request;
  std::optional<Order> order;
  std::optional<RunSummary> baseline;
  /// How often a check that sends partial results has them saved.
  double checkpoint_seconds = 10;
  /// Called with what is about to happen, in a few words.
  std::function<void(const std::string&)> on_progress = [](const std::string&) {};
  /// Called with a step that may crash a faulty host, before it starts.
  std::function<void(const std::string&)> on_announcement = [](const std::string&) {};
  /// Gets the unfinished report after each check, before each such step, and during a long check.
  std::function<void(const Report&)> on_checkpoint = [](const Report&) {};
};

/// The report is not yet judged. After Ctrl-C or SIGTERM it holds all that was measured, and is not `finished`.
Report run_checks(const std::vector<CheckSpec>& catalog, const RunOptions& options);

/// The inventory with CUDA's attributes, and whatever kept it from being read. It loads no GPU.
Report take_inventory(const RunOptions& options);

}  // namespace gpuvet::run
