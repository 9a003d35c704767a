// The PCI tree and the connection matrix as text.
#pragma once

#include "model/node.hpp"

namespace gpuvet::render {

/// Every function under its bridge, with each link's state and capability on the paths to GPUs and NICs.
std::string pci_tree_text(const Node& node);

/// The connection matrix, with CPU and NUMA affinity.
std::string connections_text(const Node& node, bool colour);

/// The matrix among the GPUs alone, or one line where all paths are alike.
std::string gpu_connections_text(const Node& node, bool colour);

}  // namespace gpuvet::render
