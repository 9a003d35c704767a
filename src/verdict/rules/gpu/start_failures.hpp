// GPUs that the driver could not start, and the cause that it logged.
#pragma once

#include "verdict/core/findings.hpp"

namespace gpuvet::verdict {

void judge_start_failures(const Node& node, Findings& findings);

/// Whether that rule reports the GPU at this address, so that the rules on missing GPUs need not.
bool has_start_failure(const Node& node, const std::string& address);

}  // namespace gpuvet::verdict
