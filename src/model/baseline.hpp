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

/// An RDMA port that was up. Names shift when a card is lost, so its address counts.
struct BaselinePort {
  std::string name, pci;
  int port = 1;
  Real gbit_per_s;
  GPUVET_FIELDS(name, pci, port, gbit_per_s)
};

/// What is compared, of an earlier run.
struct Baseline {
  std::string started;
  std::vector<BaselineGpu> gpus;
  std::vector<BaselineRate> rates;
  std::vector<BaselinePort> ports;
  Count memory_bytes, threads;
  /// The PCI addresses of its drives.
  std::vector<std::string> drives;
  GPUVET_FIELDS(started, gpus, rates, ports, memory_bytes, threads, drives)
};

}  // namespace gpuvet
