#pragma once

#include "history/records.hpp"

namespace gpuvet::history {

/// Counts the times that a port went down.
class PortDrops {
 public:
  /// Runs come oldest first.
  void add(const Run& run, const Seat& port);
  /// Empty where it has not gone down lately.
  std::optional<Trend> worst_day(const Viewpoint& view) const;

 private:
  /// By the port's own counter, and by what the runs saw. The counter stops at 255, and some cards lack it.
  struct Drops {
    double time = 0, counted = 0, seen = 0;
  };

  Run last_run_;
  Seat last_;
  std::vector<Drops> drops_;
};

}  // namespace gpuvet::history
