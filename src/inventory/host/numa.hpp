// Processors and NUMA, through hwloc.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/node.hpp"

namespace gpuvet::inventory {

/// Fills in the CPU's name, its counts and the NUMA nodes.
void read_processors(const Path& root, Host& host);

/// A line of a node's meminfo, such as "MemFree", in bytes.
Count numa_memory(const Path& root, std::int64_t node, const std::string& name);

/// Moves the calling thread, and the memory that it allocates from now on, to a NUMA node. False where the node is
/// outside what this process may use.
bool bind_to_numa_node(int node);

}  // namespace gpuvet::inventory
