// What one rule of `gpuvet why` concludes about a job, and the helpers that the rules share to word it.
#pragma once

#include "model/job_evidence.hpp"
#include "verdict/core/codes.hpp"

namespace gpuvet::verdict {

/// A row of the timeline, before the rows are sorted.
struct Observation {
  TimeRange time;
  std::string who, what;
  std::optional<Source> source;
};

struct Diagnosis {
  const FindingKind* kind = &code.job_undecided;
  JobState state = JobState::failed;
  JobCause cause = JobCause::unknown;
  /// Where they are empty, those of `kind` apply.
  std::string title, action;
  std::optional<Remedy> remedy;
  std::string summary, command;
  std::vector<int> ranks;
  std::vector<std::string> hosts;
  /// Only hardware that is at fault, or that needs a test.
  std::vector<std::string> gpus, parts;
  std::vector<Observation> observations;
  /// The message that it rests on, if any.
  const JobEvent* event = nullptr;
};

using JobEvents = std::vector<const JobEvent*>;

/// Sets the ranks, and adds their hosts.
void name_ranks(const JobEvidence& job, const std::set<int>& ranks, Diagnosis& diagnosis);
void name_host(const std::string& host, Diagnosis& diagnosis);

/// "rank 5", "ranks 8-15", or "37 ranks" for a list that is too long to read.
std::string ranks_text(const std::vector<int>& ascending);
/// "Rank 139 on gpu-017", "A rank on gpu-002" or "A rank": the subject of the summary.
std::string culprit_text(const Diagnosis& diagnosis);
Observation observation_of(const JobEvent& event);

/// The command as it is typed on another machine. For no host, or for localhost, it is the command itself.
std::string on_host(const std::string& host, const std::string& command);
/// The command that tests these GPUs, or the whole host if there are none.
std::string test_command(const std::string& host, const std::vector<std::string>& gpus);
/// For a proven fault: the action and the command that keep jobs off the hosts. `repair` says what to do there.
void advise_drain(const JobEvidence& job, const std::string& reason, const std::string& repair, Diagnosis& diagnosis);
/// For a job that left too little evidence: the variables that make the next run leave more.
void advise_debugging(Diagnosis& diagnosis);

}  // namespace gpuvet::verdict
