#pragma once

#include <sys/types.h>
#include <filesystem>
#include "model/replay.hpp"
#include "os/stopwatch.hpp"

namespace gpuvet::replay {

/// One run of the user's command on one GPU. It has a process group of its own, which ends with it.
class Job {
 public:
  /// `folder` is new, and is removed at the end.
  Job(const Replay& plan, std::string gpu, std::filesystem::path folder);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  /// Empty while it runs, unless it has run for longer than `most_seconds`. It never blocks.
  std::optional<ReplayRun> outcome(double most_seconds);

 private:
  ReplayRun read_output() const;

  const Replay& plan_;
  std::string gpu_;
  std::filesystem::path folder_;
  pid_t pid_ = -1;
  os::AwakeStopwatch clock_;
};

}  // namespace gpuvet::replay
