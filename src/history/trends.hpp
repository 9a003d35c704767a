#pragma once

#include "history/records.hpp"

namespace gpuvet::history {

/// What a series has done, from its days in order. Empty where it has not moved the wrong way.
std::optional<Trend> trend_of(const Observed& series, const std::vector<Day>& days, const Viewpoint& view);

}  // namespace gpuvet::history
