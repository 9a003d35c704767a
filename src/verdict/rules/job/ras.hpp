// Finds the ranks that the others wait for in one snapshot of NCCL's RAS.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/ras.hpp"

namespace gpuvet::verdict {

struct RasSuspect {
  /// unresponsive: its process is stopped or gone. behind: it has launched fewer operations than its peers.
  /// diverged: it is ahead of most of its peers in one kind of operation and behind them in another.
  enum class Reason { unresponsive, behind, diverged };

  Reason reason = Reason::behind;
  /// Empty where the snapshot shows it only in a communicator of part of the job.
  std::optional<int> global_rank;
  RasRank process;
  /// Such as "has launched 6 AllReduce operations, and its peers 7".
  std::string observation;
};

/// Unresponsive ranks if there are any. Otherwise those that have diverged, or else those that are behind and that wait
/// for nobody themselves. One snapshot cannot tell a slow rank from a stuck one: a hang shows as two equal snapshots.
std::vector<RasSuspect> ras_suspects(const RasStatus& status);

}  // namespace gpuvet::verdict
