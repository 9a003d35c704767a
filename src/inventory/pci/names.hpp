// Gives PCI functions names that people can read.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/node.hpp"

namespace gpuvet::inventory {

/// Gives each function its kind, and its vendor and device where the host has a pci.ids file.
void describe_functions(const Path& root, std::vector<PciFunction>& functions);

}  // namespace gpuvet::inventory
