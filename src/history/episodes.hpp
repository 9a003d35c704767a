#pragma once

#include "history/records.hpp"

namespace gpuvet::history {

/// Follows each part through the runs, oldest first, of all hosts that have had one of this host's GPUs.
/// It gives the parts that are on this host now, or have left a slot of it empty.
std::vector<PartPast> follow_parts(const std::vector<Run>& runs, const Viewpoint& view);

}  // namespace gpuvet::history
