// The second reading of the error counters, after the load.
#pragma once

#include "run/supervisor.hpp"

namespace gpuvet::run {

/// Reads the counters of `gpus`, of their PCI paths and the kernel log again, and notes them beside the first reading.
/// `node_reader` has NVML open.
void read_after_load(Supervisor& supervisor, Worker& node_reader, const std::vector<Gpu*>& gpus, Report& report);

}  // namespace gpuvet::run
