// Samples NVML while a check runs.
#pragma once

#include <mutex>
#include <thread>

#include "inventory/gpu/nvml_gpu.hpp"

namespace gpuvet::worker {

/// Samples a GPU's clocks, power, temperature and link on a thread of its own, in constant memory.
class Sampler {
 public:
  explicit Sampler(const inventory::NvmlGpu& gpu);
  Telemetry so_far() const;

 private:
  void sample();

  const inventory::NvmlGpu& gpu_;
  mutable std::mutex mutex_;
  Telemetry telemetry_;
  std::jthread thread_;
};

}  // namespace gpuvet::worker
