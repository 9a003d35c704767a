// The lines of a job's log that tell where its ranks run, as opposed to what went wrong. They come from NCCL's set-up,
// from the launchers' lists of workers, and from torchrun's summary of failures.
#pragma once

#include <map>

#include "base/pattern.hpp"
#include "formats/job/job_log.hpp"

namespace gpuvet::formats {

enum class JobFactKind {
  communicator,
  address,
  worker,
  rank_mapping,
  spawned,
  world_size,
  /// One entry of torchrun's summary has these three lines.
  summary_host,
  summary_rank,
  summary_exit,
  /// Open MPI continues this message on the next line.
  wrapped,
  /// A training step or a throughput.
  progress
};

struct JobFact {
  JobFactKind kind;
  std::string_view pattern, sample;
};

const std::vector<JobFact>& job_facts();

class JobFactReader {
 public:
  /// Stores what the line tells. At the last line of an entry in torchrun's summary, it returns that entry's process.
  std::optional<ProcessClue> add(JobFactKind kind, const Match& match, const ProcessClue& printer, JobLog& log);

 private:
  /// The entry that each agent is printing. Their lines may be interleaved.
  std::map<ProcessClue, ProcessClue> summaries_;
};

/// A number of a pattern's group that can be a rank. Empty for any other.
std::optional<int> rank_in(const Match& match, std::string_view group);

}  // namespace gpuvet::formats
