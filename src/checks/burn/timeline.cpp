#include "checks/burn/timeline.hpp"

#include <algorithm>
#include <cmath>

namespace gpuvet::checks {

BurnTimeline::BurnTimeline(double duration_seconds) : interval_seconds_(std::max(0.25, duration_seconds / 600)) {}

void BurnTimeline::add(const char* name, const char* unit, Worst worst, double seconds, const Real& value) {
  if (!value.known()) return;
  auto line = std::ranges::find(series, name, &Series::name);
  if (line == series.end()) line = series.insert(line, {name, unit, "seconds", {}, {}});
  const double rounded = std::round(*value * 10) / 10;
  if (line->x.empty() || seconds >= line->x.back() + interval_seconds_) {
    line->x.push_back(std::round(seconds * 100) / 100);
    line->y.push_back(rounded);
  }
  double& kept = line->y.back();
  if (worst == Worst::any_bit) {
    kept = static_cast<unsigned>(kept) | static_cast<unsigned>(rounded);
  } else {
    kept = worst == Worst::lowest ? std::min(kept, rounded) : std::max(kept, rounded);
  }
}

void SustainedRate::add(std::size_t cycle, double amount, double seconds) {
  // The first batch loads kernels, so it counts only while it is alone.
  if (++batches_ == 2) cycles_.clear();
  cycles_.resize(cycle + 1);
  cycles_[cycle].amount += amount;
  cycles_[cycle].seconds += seconds;
}

Real SustainedRate::value() const {
  std::vector<double> rates;
  for (const auto& cycle : cycles_) {
    if (cycle.seconds > 0) rates.push_back(cycle.amount / cycle.seconds);
  }
  if (rates.empty()) return Unknown{Absence::not_read, "the burn was stopped early"};
  std::ranges::sort(rates);
  return rates[rates.size() / 4];
}

}  // namespace gpuvet::checks
