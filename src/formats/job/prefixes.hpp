// Launchers and libraries put prefixes before a job's lines, often several deep. They tell which process printed a
// line:
//
//     3: [rank29]:[E321 02:07:08.408 ProcessGroupNCCL.cpp:689] Watchdog caught collective operation timeout
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvet::formats {

/// What one line tells about a process. formats/job/rank_directory.hpp joins these into ranks.
struct ProcessClue {
  /// The global rank.
  std::optional<int> rank;
  /// The number that srun or mpirun gave it. It is the rank, unless each task runs an agent such as torchrun.
  std::optional<int> task;
  std::optional<int> local_rank, pid;
  /// The CUDA device in NCCL's prefix. It tells apart the ranks of one process.
  std::optional<int> device;
  std::string host;
  /// A word before a colon. It is a host if pdsh wrote it, but programs start their lines that way too.
  std::string label;

  auto operator<=>(const ProcessClue&) const = default;
};

struct PrefixedLine {
  ProcessClue clue;
  /// What follows the prefixes.
  std::string_view message;
  /// It starts with "[rank5]: ", as the lines of an uncaught exception do.
  bool is_uncaught = false;
  /// It has the prefix of a Ray or vLLM worker.
  bool is_of_worker = false;
};

PrefixedLine split_prefixes(std::string_view line);

/// Each pattern is anchored at the start of what is left of the line.
struct JobPrefix {
  /// The characters that it can start with, or empty for any letter or digit. This saves trying most rows.
  std::string_view starts, pattern, sample;
};
const std::vector<JobPrefix>& job_prefixes();

}  // namespace gpuvet::formats
