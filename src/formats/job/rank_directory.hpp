// Works out which rank, host and GPU each line of a job's logs is about.
//
// No single line tells all of that. A CUDA error has only a rank, NCCL's lines have a host and a process id, torchrun's
// summary has a host, a rank and a process id, and srun has a host and a task. The directory joins them.
#pragma once

#include "formats/job/job_log.hpp"

namespace gpuvet::formats {

class RankDirectory {
 public:
  /// The logs of one job. They must outlive it.
  explicit RankDirectory(const std::vector<JobLog>& logs);

  /// A rank is given only where the clue fits exactly one.
  JobProcess resolve(const ProcessClue& clue, const JobLog& log) const;
  /// The name of a host, from an address or a longer form of that name.
  std::string host_name(const std::string& host) const;

  /// False where srun or mpirun started one agent on each node, and the agents started the ranks.
  bool tasks_are_ranks() const { return tasks_are_ranks_; }
  /// Fills in the job's size, ranks and hosts.
  void describe(JobEvidence& job) const;

 private:
  struct Place {
    JobProcess process;
    std::optional<int> task, device;
    const JobLog* log = nullptr;
  };

  void learn_hosts(const JobLog& log);
  void decide_on_tasks(const std::vector<JobLog>& logs);
  void learn_file_ranks(const std::vector<JobLog>& logs);
  void learn_deepspeed_ranks(const JobLog& log);
  void learn_nccl_ranks(const std::vector<JobLog>& logs);
  void learn(int rank, const ProcessClue& clue, const JobLog& log, const std::string& gpu = "");

  std::string host_of(const ProcessClue& clue) const;
  std::optional<int> stated_rank(const ProcessClue& clue, const JobLog& log) const;
  std::optional<int> only_fitting(const std::set<int>& ranks, const ProcessClue& clue, const JobLog& log) const;

  std::set<std::string> hosts_, host_labels_;
  std::map<std::string, std::string> aliases_;
  std::map<int, std::string> hosts_by_task_;
  std::map<const JobLog*, int> ranks_by_file_;
  std::map<int, Place> places_;
  std::map<int, std::set<int>> ranks_by_pid_, ranks_by_local_rank_;
  bool tasks_are_ranks_ = true, has_several_nodes_ = false;
  int size_ = 0;
};

}  // namespace gpuvet::formats
