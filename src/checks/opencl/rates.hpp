// The measurements of the opencl check on one device. Each grows its work until a round takes a few milliseconds, so
// that a slow device takes no longer than a fast one.
#pragma once

#include "checks/harness/context.hpp"
#include "checks/opencl/runtime.hpp"

namespace gpuvet::checks {

struct ClBench {
  Context& context;
  const ClDevice& device;
  ClSession session;
  /// Names the device, where the result is not one GPU's.
  Params params;

  /// Calls `round` with a size that doubles from `least`, up to `most`, and returns the first that takes long enough.
  static std::size_t size_by_time(std::size_t least, std::size_t most, const std::function<double(std::size_t)>& round);

  /// Records the median of three rounds. Each returns its seconds, and is told whether to plant a fault.
  void record(const char* name, double amount, const std::function<double(gpu::Tally&, bool plant)>& round) const;
};

void measure_cl_arithmetic(const ClBench& bench);
void measure_cl_memory(const ClBench& bench);

}  // namespace gpuvet::checks
