// The supervisor's side of `gpuvet watch`: reads the machine, then has a worker take samples until the time is up or a
// signal comes. It calls neither CUDA nor NVML, so a driver that hangs cannot hang it.
#pragma once

#include "run/runner.hpp"

namespace gpuvet::run {

struct WatchOptions {
  RunOptions machine;
  /// Empty to watch until a signal comes.
  std::optional<double> seconds;
  std::optional<WatchSummary> baseline;
  /// The process of `watch -- COMMAND`, or 0.
  std::int64_t command = 0;
  /// Gets the report after each sample. It is not judged.
  std::function<void(const Report&)> on_sample = [](const Report&) {};
};

class WatchSession {
 public:
  explicit WatchSession(WatchOptions options);

  /// Returns when the time is up, a signal is pending, or the driver has stopped answering.
  void record();

  /// Reads the error counters again, unless a signal is still pending. The report is not yet judged.
  Report finish();

 private:
  void take_sample();

  WatchOptions options_;
  os::Interrupt interrupt_;
  Supervisor supervisor_;
  Worker sampler_, node_reader_;
  os::Stopwatch clock_;
  /// Since the last sample.
  std::vector<Incident> failures_;
  Report report_;
};

}  // namespace gpuvet::run
