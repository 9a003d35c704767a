// Prometheus text: gauges in base units.
#pragma once

#include "model/comparison.hpp"

namespace gpuvet::render {

std::string report_prometheus(const Report& report);
std::string comparison_prometheus(const Comparison& comparison);

}  // namespace gpuvet::render
