// Records a burn's rates, clocks and temperatures over time, in bounded memory.
#pragma once

#include "model/result.hpp"

namespace gpuvet::checks {

/// The burn's series. Each keeps about 600 points, however long the run, and each point is the worst of its interval.
class BurnTimeline {
 public:
  enum class Worst { lowest, highest, any_bit };

  explicit BurnTimeline(double duration_seconds);
  /// Does nothing where the value is unknown.
  void add(const char* name, const char* unit, Worst worst, double seconds, const Real& value);
  std::vector<Series> series;

 private:
  double interval_seconds_;
};

/// A load's rate over a burn: the lower quartile of its cycles' means. A lasting sag shows, and a moment's dip does
/// not.
class SustainedRate {
 public:
  void add(std::size_t cycle, double amount, double seconds);
  /// Unknown before any work.
  Real value() const;

 private:
  struct Cycle {
    double amount = 0, seconds = 0;
  };
  std::vector<Cycle> cycles_;
  int batches_ = 0;
};

}  // namespace gpuvet::checks
