#pragma once

#include "inventory/sysfs.hpp"
#include "model/node.hpp"

namespace gpuvet::inventory {

/// Network cards on the PCI bus, with the state of their ports.
std::vector<Nic> read_nics(const Path& root);

}  // namespace gpuvet::inventory
