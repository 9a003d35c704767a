// Reads the machine around the GPUs.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/node.hpp"

namespace gpuvet::inventory {

/// All that needs no driver: the host, the kernel module's version, the PCI tree, the NICs and the drives.
/// A device that has not answered after `patience_seconds` is marked so.
Node read_host(const Path& root, double patience_seconds);

/// What a load may change: the kernel log, the NICs, the drives and the host's health.
Node reread_host(const Path& root, double patience_seconds);

/// The files that Linux caches in a NUMA node, and drops when a program needs the room.
std::optional<std::int64_t> page_cache_bytes(const Path& root, std::int64_t numa_node);

/// Of the kernel module, with no help from NVML.
Text read_module_version(const Path& root);

}  // namespace gpuvet::inventory
