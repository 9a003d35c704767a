// Reads the mounted file systems and their free space.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/host.hpp"
#include "os/mount_table.hpp"

namespace gpuvet::inventory {

using os::Mount;

Reading<std::vector<Mount>> read_mounts(const Path& root);

/// Those on local disks, each once. One on a network could hang, and is not this machine's.
Reading<std::vector<FileSystem>> read_file_systems(const Path& root);

/// The kernel's name for the block device with these numbers. Empty where there is none.
std::string block_device(const Path& root, const std::string& numbers);

}  // namespace gpuvet::inventory
