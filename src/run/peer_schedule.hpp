// Which pairs of GPUs can be measured at the same time.
#pragma once

#include "model/node.hpp"
#include "protocol/worker.hpp"

namespace gpuvet::run {

/// Names all that a copy between the two occupies, the GPUs themselves included.
std::vector<std::string> links_used(const Node& node, const Gpu& one, const Gpu& other);

/// Every pair once. No two pairs of a round share a GPU or a link.
PairRounds peer_rounds(const Node& node, const std::vector<Gpu>& gpus);

}  // namespace gpuvet::run
