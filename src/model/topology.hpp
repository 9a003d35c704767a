// Paths through a node's PCI tree and NVLinks.
#pragma once

#include "model/node.hpp"

namespace gpuvet {

/// The function, then each bridge up to the root port. Empty where the tree lacks the function.
std::vector<const PciFunction*> path_to_root(const Node& node, std::string_view address);

/// A row for each GPU and NIC, in nvidia-smi's terms: X, NV#, PIX, PXB, PHB, NODE and SYS.
std::vector<Connections> connection_matrix(const Node& node);

/// One direction's rate after line coding; 0 for a generation that is not known.
double pcie_gb_per_s(std::int64_t generation, std::int64_t width);

}  // namespace gpuvet
