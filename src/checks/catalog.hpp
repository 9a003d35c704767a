// The list of all checks.
#pragma once

#include <vector>

#include "checks/harness/context.hpp"

namespace gpuvet::checks {

/// Every check, in the order in which they run.
const std::vector<Check>& catalog();

std::vector<CheckSpec> specs();

}  // namespace gpuvet::checks
