// An earlier run that a machine is held to. A report keeps it, so that it is judged the same again.
#pragma once

#include "model/gpu.hpp"
#include "model/result.hpp"

namespace gpuvet {

struct BaselineGpu {
  std::string id, pci;
  Counters counters;
  Count pcie_width;
  GPUVET_FIELDS(id, pci, counters, pcie_width)
};

struct BaselineRate {
  std::string check;
  std::vector<std::string> gpus;
  std::string metric;
  Params params;
  double value = 0;
  GPUVET_FIELDS(check, gpus, metric, params, value)
};

/// What is compared, of an earlier run.
struct Baseline {
  std::string started;
  std::vector<BaselineGpu> gpus;
  std::vector<BaselineRate> rates;
  GPUVET_FIELDS(started, gpus, rates)
};

}  // namespace gpuvet
