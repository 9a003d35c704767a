// A GPU that has not joined its NVLink fabric is a fault only where it should have joined by now.
#pragma once

#include "verdict/rules/rules.hpp"

namespace gpuvet::verdict {

/// Adds the finding for a fabric that is not ready: a failure, unless it is still starting or is split into partitions.
/// `stops_cuda`: it kept a GPU from being tested.
void add_unready_fabric(const Node& node, const Subject& subject, const Evidence& evidence, bool stops_cuda,
                        Findings& findings);

/// Whether that has been called. NVLinks may then be down for the same reason.
bool has_unready_fabric(const Findings& findings);

}  // namespace gpuvet::verdict
