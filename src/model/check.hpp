// How a check describes itself. Help, selection and the report's units all follow from this.
#pragma once

#include <string>
#include <vector>

#include "base/fields.hpp"

namespace gpuvet {

GPUVET_ENUM(Level, passive, quick, standard, burn)

/// node: one result for the host. With metrics it runs in a worker that has no GPU; with none it is judged from the
/// inventory. facts: judged from the inventory, for each GPU, with no load.
/// gpu: runs on all GPUs side by side. devices: the same, and once more for the devices that are not NVIDIA's.
/// pairs: one worker has all GPUs. ranks: a worker for each GPU, and one result for them all.
/// ports: one worker has the RDMA ports, and those GPUs that may be loaded.
GPUVET_ENUM(Scope, node, facts, gpu, devices, pairs, ranks, ports)

GPUVET_ENUM(Better, higher, lower, neither)

struct MetricSpec {
  std::string name;
  std::string unit;
  Better better = Better::higher;
  GPUVET_FIELDS(name, unit, better)
};

struct CheckSpec {
  std::string id;
  std::string summary;
  Level level = Level::quick;
  Scope scope = Scope::gpu;
  /// Libraries beyond the driver; the check is skipped without them.
  std::vector<std::string> needs;
  std::vector<MetricSpec> metrics;

  bool loads_gpu() const { return scope != Scope::node && scope != Scope::facts; }
  bool is_between_gpus() const { return scope == Scope::pairs || scope == Scope::ranks; }
  GPUVET_FIELDS(id, summary, level, scope, needs, metrics)
};

}  // namespace gpuvet
