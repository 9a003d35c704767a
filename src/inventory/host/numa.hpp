// Processors and NUMA, through hwloc.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/node.hpp"

namespace gpuvet::inventory {

/// Fills in the CPU's name, its counts and the NUMA nodes.
void read_processors(const Path& root, Host& host);

/// A line of a node's meminfo, such as "MemFree", in bytes.
Count numa_memory(const Path& root, std::int64_t node, const std::string& name);

/// What could be bound. A cpuset may leave out a node's CPUs or its memory, and containers often forbid a memory
/// policy.
struct NumaBinding {
  bool cpus = false, memory = false;
};

/// Moves the calling thread, and the memory that it allocates from now on, to a NUMA node.
NumaBinding bind_to_numa_node(int node);

}  // namespace gpuvet::inventory
