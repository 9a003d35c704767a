// What one log file says, before its processes have been joined into ranks. formats/job/log_reader.hpp fills it.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "formats/job/prefixes.hpp"
#include "model/job_evidence.hpp"

namespace gpuvet::formats {

struct LoggedEvent {
  /// Its `process` is still empty.
  JobEvent event;
  ProcessClue clue;
  /// It is about the process's host, and not about the process.
  bool is_about_host = false;
};

/// One GPU of one process, from the lines of NCCL_DEBUG=INFO.
struct NcclMember {
  ProcessClue clue;
  /// Its rank in its largest communicator, and the size of that.
  int rank = 0, size = 0;
  std::string gpu;
  int opened = 0, closed = 0;
};

struct JobLog {
  std::string file;
  std::vector<LoggedEvent> events;
  /// Of every line that was recognised.
  std::set<ProcessClue> clues;
  /// By host, process id and device.
  std::map<std::tuple<std::string, int, int>, NcclMember> nccl_members;
  std::map<std::string, std::string> hosts_by_address;
  /// DeepSpeed's launcher lists the global ranks of each host, and the processes that it starts.
  std::map<std::string, std::vector<int>> ranks_by_host;
  std::vector<ProcessClue> spawned;
  /// The labels that stood before a traceback or a rank's prefix, as a host's name from pdsh does.
  std::set<std::string> host_labels;
  int world_size = 0;
  std::string slurm_id;
  std::optional<double> start, end;
  bool has_agent = false, mentions_slurm = false, shows_progress = false;

  /// From the lines of a kernel log, which may be in the same file.
  std::vector<MachineFault> faults;
  /// The hosts that those lines name. An empty name stands for lines that name none.
  std::set<std::string> kernel_hosts;

  bool shows_job() const {
    return !events.empty() || !nccl_members.empty() || !spawned.empty() || shows_progress || world_size > 0;
  }
};

}  // namespace gpuvet::formats
