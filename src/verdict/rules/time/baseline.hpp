#pragma once

#include "model/report.hpp"

namespace gpuvet::verdict {

/// What a later run is compared with. Throws InputError for a drill, or a report with no GPU.
Baseline baseline_of(const Report& earlier);

}  // namespace gpuvet::verdict
