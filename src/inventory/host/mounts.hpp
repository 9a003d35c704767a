#pragma once

#include "inventory/sysfs.hpp"
#include "model/host.hpp"

namespace gpuvet::inventory {

/// A line of /proc/self/mountinfo.
struct Mount {
  /// `numbers` is the device's, as "259:0". `subtree` is the folder of the file system that is mounted.
  std::string numbers, subtree, point, type, source;
  /// Of this mount, and of the file system itself.
  std::vector<std::string> own_options, options;
};

Reading<std::vector<Mount>> read_mounts(const Path& root);

/// Those on local disks, each once. One on a network could hang, and is not this machine's.
Reading<std::vector<FileSystem>> read_file_systems(const Path& root);

/// The kernel's name for the block device with these numbers. Empty where there is none.
std::string block_device(const Path& root, const std::string& numbers);

}  // namespace gpuvet::inventory
