#pragma once

#include "inventory/sysfs.hpp"
#include "model/node.hpp"

namespace gpuvet::inventory {

/// All that needs no driver: the host, the kernel module's version, the PCI tree and the NICs.
Node read_host(const Path& root);

/// The files that Linux caches in a NUMA node, and drops when a program needs the room.
std::optional<std::int64_t> page_cache_bytes(const Path& root, std::int64_t numa_node);

/// The RAM that this process can take without swapping, within its cgroup's limit.
Count available_host_memory(const Path& root);

/// Of the kernel module, with no help from NVML.
Text read_module_version(const Path& root);

}  // namespace gpuvet::inventory
