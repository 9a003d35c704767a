// Which findings of an earlier run a later one clears.
#pragma once

#include "model/report.hpp"
#include "model/run_summary.hpp"

namespace gpuvet::verdict {

/// Of a judged report.
Extent extent_of(const Report& report);

/// Takes out of `finding` the GPUs on which `later` repeated its test, at least as deeply. False once nothing is left.
bool outlasts(Finding& finding, const Extent& found_in, const Extent& later);

}  // namespace gpuvet::verdict
