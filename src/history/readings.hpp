#pragma once

#include "history/sighting.hpp"

namespace gpuvet::history {

/// The counts, temperatures and figures of a run that are worth following.
std::vector<Observed> readings_of(const Report& report, Figures figures);

}  // namespace gpuvet::history
