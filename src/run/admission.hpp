// Which GPUs may be loaded.
#pragma once

#include "model/report.hpp"

namespace gpuvet::run {

/// A GPU that the user has selected, and how it stands in this run.
struct SelectedGpu {
  Gpu* gpu;
  bool answered_nvml;
  /// Why it gets no more load.
  std::optional<std::string> stopped;
};

/// Right after the probe, while all the report's incidents are the probe's.
std::vector<SelectedGpu> selected_gpus(Report& report);

/// Stops those that may not be loaded, going by the facts read before any load of ours, and adds the incidents.
void admit(std::vector<SelectedGpu>& gpus, Report& report);

}  // namespace gpuvet::run
