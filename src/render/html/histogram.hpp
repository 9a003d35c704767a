// One measurement across a fleet.
#pragma once

#include "model/comparison.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// It marks the threshold, and colours and names the outliers.
Markup histogram(const Distribution& distribution);

}  // namespace gpuvet::render
