// Decodes a PCI function's configuration space.
#pragma once

#include "model/node.hpp"

namespace gpuvet::inventory {

/// Fills in the payload sizes and ACS from a function's configuration space, of which only root sees past 64 bytes.
void decode_config_space(const Text& config, PciDetail& detail);

}  // namespace gpuvet::inventory
