// The kernel's table of mounts, as proc_pid_mountinfo(5) describes it.
#pragma once

#include <string>
#include <vector>

namespace gpuvet::os {

/// A line of /proc/self/mountinfo.
struct Mount {
  /// `numbers` is the device's, as "259:0". `subtree` is the folder of the file system that is mounted.
  std::string numbers, subtree, point, type, source;
  /// Of this mount, and of the file system itself.
  std::vector<std::string> own_options, options;
};

std::vector<Mount> parse_mount_table(const std::string& text);

}  // namespace gpuvet::os
