// Samples how a process, its children and its cgroup use the CPU and storage, from /proc and /sys/fs/cgroup.
#pragma once

#include <map>

#include "inventory/sysfs.hpp"
#include "model/watch.hpp"
#include "os/stopwatch.hpp"

namespace gpuvet::watch {

/// The files that were read for one sample. The ranks of a job share a cgroup, whose files are read only once.
using SharedFiles = std::map<inventory::Path, std::string>;

class ProcessMeter {
 public:
  ProcessMeter(const inventory::Path& root, std::int64_t pid, SharedFiles& files);

  /// The time since the last call.
  ProcessSample read(SharedFiles& files);

 private:
  /// Counters that only grow. Times are in seconds.
  struct Totals {
    std::optional<double> cpu, main_running, main_queued, written_mib;
    std::optional<double> periods, exhausted_periods, io_stalled, memory_stalled;
    /// The CPU time of each child.
    std::map<std::int64_t, double> children;
  };
  /// Puts what is no counter into `sample`.
  Totals read_totals(SharedFiles& files, ProcessSample& sample) const;
  void read_children(Totals& totals, ProcessSample& sample) const;

  inventory::Path root_;
  std::int64_t pid_;
  /// Each is empty where the cgroup has no such file.
  inventory::Path quota_file_, io_pressure_file_, memory_pressure_file_;
  Totals last_;
  os::Stopwatch since_last_;
};

}  // namespace gpuvet::watch
