// Reads the error counters and the state of the host's memory, CPUs and file systems.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/host.hpp"
#include "os/background.hpp"

namespace gpuvet::inventory {

/// Memory errors, the state of the CPUs, and the file systems, which can hang with their disk.
os::Background<HostHealth> read_host_health(const Path& root);

}  // namespace gpuvet::inventory
