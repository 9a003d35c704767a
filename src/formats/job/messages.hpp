// The messages that PyTorch, CUDA, NCCL and the launchers print when a job fails, as one table of patterns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/job_evidence.hpp"

namespace gpuvet::formats {

/// Who prints a message.
enum class Speaker {
  process,
  /// A launcher such as torchrun, which stands between the scheduler's tasks and the ranks.
  agent,
  /// Slurm's daemon on a node. Its lines carry the label of the node's first task, whichever task they are about.
  node
};

/// The named groups of a pattern fill the event:
///   rank, task, tasks, local, pid, host   the process that the line is about, where that is not the one that printed
///   it ranks                                 a list of ranks that the line is about status, signal, how how the
///   process ended: an exit status, a signal's number, or Slurm's words peer, name, time, job                 the other
///   end of a connection, an exception or a NIC, the time, a Slurm job seconds, milliseconds                 how long
///   it waited enqueued, completed                   the counters of a watchdog
struct JobMessage {
  JobEventKind kind;
  std::string_view pattern, sample;
  Speaker speaker = Speaker::process;
};

/// The first row that matches a line decides, so specific patterns come before general ones.
const std::vector<JobMessage>& job_messages();

// For `gpuvet report`, which judges a machine and leaves the job to `why`.
/// Matches the lines that prove a fault of a GPU, such as an uncorrectable ECC error.
std::string gpu_fault_pattern();
/// Other messages that only a failed job prints.
std::vector<JobMessage> job_failure_messages();

}  // namespace gpuvet::formats
