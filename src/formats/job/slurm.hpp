// Reads what Slurm's sacct and scontrol say about one job.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/job_evidence.hpp"

namespace gpuvet::formats {

/// The columns that parse_sacct() needs. Every version of sacct has these.
constexpr std::string_view sacct_columns = "JobID,JobIDRaw,State,ExitCode,Start,End,NodeList,User,WorkDir,JobName";
/// Newer versions have these too: FailedNode since 23.02, and the output files since 24.05.
constexpr std::string_view newer_sacct_columns[] = {"FailedNode", "StdOut,StdErr"};

struct SlurmRecord {
  /// Its `nodes` and `output_files` are left to the caller.
  SlurmJob job;
  /// As Slurm abbreviates it: "gpu[00-31]".
  std::string node_list;
  /// Shell patterns for its output files. Slurm's own placeholders are filled in, or have become "*".
  std::vector<std::string> output_patterns;
};

/// From `sacct --parsable2`, with its heading. Empty where it lists no job.
std::optional<SlurmRecord> parse_sacct(std::string_view text);
/// From `scontrol show job`. Empty where it shows no job.
std::optional<SlurmRecord> parse_scontrol_job(std::string_view text);

/// Adds how the job ended to its evidence, as the events that Slurm's own messages in a log would give.
void add_slurm_job(const SlurmJob& slurm, JobEvidence& job);

}  // namespace gpuvet::formats
