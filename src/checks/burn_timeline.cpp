#include "checks/burn_timeline.hpp"

#include <algorithm>
#include <cmath>

namespace gpuvet::checks {

BurnTimeline::BurnTimeline(double duration_seconds) : interval_seconds_(std::max(0.25, duration_seconds / 600)) {}

void BurnTimeline::add(const char* name, const char* unit, double seconds, const Real& value) {
  if (!value.known()) return;
  auto line = std::ranges::find(series, name, &Series::name);
  if (line == series.end()) line = series.insert(line, {name, unit, "seconds", {}, {}});
  if (!line->x.empty() && seconds < line->x.back() + interval_seconds_) return;
  line->x.push_back(std::round(seconds * 100) / 100);
  line->y.push_back(std::round(*value * 10) / 10);
}

}  // namespace gpuvet::checks
