// A snapshot from NCCL's RAS (reliability, availability and serviceability) subsystem, which shows every communicator
// of a running job.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuvet {

/// left: the process answers, but has finalised or destroyed the communicator. unresponsive: it did not answer.
/// dead: it has not answered for a minute.
enum class RasState { starting, running, left, aborted, unresponsive, dead };

struct RasRank {
  /// Within its communicator.
  int rank = 0;
  /// An IP address. The text form leaves out the process of most ranks, and then this is empty and `pid` is 0.
  std::string host;
  int pid = 0;
  /// NVML's index of its GPU.
  std::optional<int> gpu;
  RasState state = RasState::running;
  bool has_error = false;
  /// The operations that it has launched, by name, such as "AllReduce". Sends, receives and CUDA graphs are not
  /// counted. The text form has only the counts that differ between ranks.
  std::map<std::string, std::int64_t> launched;

  bool operator==(const RasRank&) const = default;
};

struct RasCommunicator {
  std::string hash;
  /// All its ranks, in order, so that `ranks[n].rank == n`.
  std::vector<RasRank> ranks;

  bool operator==(const RasCommunicator&) const = default;
};

struct RasStatus {
  /// The number of GPUs in the whole job.
  int job_size = 0;
  /// The text form has only the communicators with an error or a warning.
  std::vector<RasCommunicator> communicators;

  bool operator==(const RasStatus&) const = default;
};

}  // namespace gpuvet
