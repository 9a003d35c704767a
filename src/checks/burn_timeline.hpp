#pragma once

#include "model/result.hpp"

namespace gpuvet::checks {

/// The burn's series. Each keeps about 600 points, however long the run.
class BurnTimeline {
 public:
  explicit BurnTimeline(double duration_seconds);
  /// Does nothing where the series has a recent point, or the value is unknown.
  void add(const char* name, const char* unit, double seconds, const Real& value);
  std::vector<Series> series;

 private:
  double interval_seconds_;
};

}  // namespace gpuvet::checks
