// Measures elapsed time on a clock that never jumps.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace gpuvet::os {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Leaves out the time in which this process was suspended, so that a pause is never taken for a hang.
/// It takes any gap between two readings that is over `longest_gap` for such a pause.
class AwakeStopwatch {
 public:
  static constexpr std::chrono::milliseconds reading_interval{100};

  double seconds() { return total_ += std::min(std::exchange(since_reading_, {}).seconds(), longest_gap); }

 private:
  static constexpr double longest_gap = 0.4;
  Stopwatch since_reading_;
  double total_ = 0;
};

}  // namespace gpuvet::os
