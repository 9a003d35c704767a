// The progress line of a long check.
#pragma once

#include "run/runner.hpp"

namespace gpuvet::run {

/// Turns the notes of workers in a long check into the progress line, a few times a second at most.
class Progress {
 public:
  explicit Progress(const RunOptions& options) : options_(options) {}

  /// `worker` has just sent an event, and is one of `all` that run the check.
  void show_note(const Node& node, const Worker& worker, const std::vector<Worker*>& all);

 private:
  const RunOptions& options_;
  os::Stopwatch since_note_;
};

}  // namespace gpuvet::run
