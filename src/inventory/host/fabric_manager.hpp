// Fabric Manager, which sets up the NVSwitches of a board.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/node.hpp"

namespace gpuvet::inventory {

/// Fills in whether it runs, its mode, and the age of the driver. The node's PCI tree must have been read.
void read_fabric_manager(const Path& root, bool sees_host_processes, Node& node);

}  // namespace gpuvet::inventory
