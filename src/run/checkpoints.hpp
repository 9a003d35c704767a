// Saves the report while a run goes on.
#pragma once

#include "run/runner.hpp"

namespace gpuvet::run {

/// Hands out the unfinished report to be saved, so that a crash of the host loses little.
class Checkpoints {
 public:
  explicit Checkpoints(const RunOptions& options) : options_(options) {}

  /// `partial` are results of the check that is running, which the report does not hold yet.
  void save(Report report, const std::vector<Result>& partial = {});
  bool due() const { return since_save_.seconds() >= options_.checkpoint_seconds; }
  /// Since the run began.
  double seconds() const { return since_start_.seconds(); }

 private:
  const RunOptions& options_;
  os::Stopwatch since_start_, since_save_;
};

}  // namespace gpuvet::run
