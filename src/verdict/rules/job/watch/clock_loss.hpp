// How much clock speed a GPU lost while it was busy, against what its peers or a healthy GPU hold under such a load.
//
// The maximum clock is no reference: a healthy H200 holds 1,485 of 1,980 MHz in a GEMM, at its power cap.
#pragma once

#include "verdict/rules/job/watch/time_split.hpp"

namespace gpuvet::verdict::watching {

struct ClockLoss {
  double mhz = 0, reference_mhz = 0;
  /// Whether the reference is the clock of other GPUs of the job.
  bool against_peers = false;

  double percent() const { return reference_mhz > mhz ? 100 * (1 - mhz / reference_mhz) : 0; }
};

/// The mean clock in the samples in which it computed. Empty where it never did.
std::optional<double> busy_clock(const WatchedJob& job, const WatchedGpu& gpu);

ClockLoss clock_loss(const WatchedJob& job, const TimeSplit& split, const WatchedGpu& gpu);

}  // namespace gpuvet::verdict::watching
