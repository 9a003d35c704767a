// Finds out which job a process belongs to, and its rank. Of its environment, only the launchers' variables are kept.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/watch.hpp"

namespace gpuvet::watch {

/// The fields of /proc/PID/stat that are used.
struct ProcessStat {
  char state = '?';
  std::int64_t parent = 0;
  /// Of all its threads.
  double cpu_seconds = 0;
};

inventory::Path process_folder(const inventory::Path& root, std::int64_t pid);

/// Empty where the process has ended, or cannot be seen.
std::optional<ProcessStat> read_process_stat(const inventory::Path& folder);

/// Whether `ancestor` is the process itself, its parent, or a parent of that.
bool descends_from(const inventory::Path& root, std::int64_t pid, std::int64_t ancestor);

struct ProcessIdentity {
  WatchedProcess process;
  /// The TCP port on which its NCCL would answer RAS queries. Empty where RAS is off, or the port is not known.
  std::optional<int> ras_port;
  /// Why its environment could not be read.
  std::optional<Unknown> unread;
};

ProcessIdentity identify_process(const inventory::Path& root, std::int64_t pid);

}  // namespace gpuvet::watch
