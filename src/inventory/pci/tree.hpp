// The PCI tree and the NICs on it, from sysfs.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/node.hpp"

namespace gpuvet::inventory {

/// Every function, in address order. NVIDIA's, those of `devices` and the bridges above them get their details.
Reading<std::vector<PciFunction>> read_pci_tree(const Path& root, const std::vector<std::string>& devices);

PcieLink read_pcie_link(const Path& root, const std::string& address);

/// The address as sysfs writes it.
std::string pci_address(unsigned domain, unsigned bus, unsigned device);

/// With its AER counts alone.
PciFunction read_pci_errors(const Path& root, const std::string& address);

}  // namespace gpuvet::inventory
