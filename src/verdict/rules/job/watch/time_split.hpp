// Splits a GPU's time into computing, waiting for other ranks, and idle.
//
// A GPU is idle while no kernel runs. A rank that waits in a collective runs a kernel that spins on a few SMs, so it is
// active like one that computes, but leaves most SMs unused and draws little power. The computing share is therefore
// the GPU's SM activity divided by what the same job reaches while it computes. Without GPM, power stands in for SM
// activity. Time that is spent moving data in a collective counts as waiting too.
#pragma once

#include "verdict/rules/job/watch/watched_job.hpp"

namespace gpuvet::verdict::watching {

/// Percentages that add up to 100.
struct Shares {
  double computing = 0, waiting = 0, idle = 100;
};

/// Whether the GPU did nothing but spin for the whole sample.
bool is_spinning(const WatchedGpu& gpu, const WatchSample& sample);
/// Whether it ran next to no kernels.
bool is_idle(const WatchedGpu& gpu, const WatchSample& sample);

class TimeSplit {
 public:
  /// For a GPU with no job, whose active time counts as computing unless it spins.
  TimeSplit() = default;
  explicit TimeSplit(const WatchedJob& job);

  /// Empty where no sample shows the GPU's activity.
  std::optional<Shares> of(const WatchedGpu& gpu, const Samples& samples) const;
  /// The mean over these GPUs.
  Shares mean(const std::vector<WatchedGpu>& gpus, const Samples& samples) const;

 private:
  /// The effort that a GPU of this job shows for each percent of computing time. 0 where no rank can be waiting.
  double effort_while_computing_ = 0;
};

}  // namespace gpuvet::verdict::watching
