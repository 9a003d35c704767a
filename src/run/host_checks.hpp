// The checks that run on none of our GPUs. Each gets a worker of its own, which opens no GPU and does not start CUDA.
#pragma once

#include "run/run_state.hpp"

namespace gpuvet::run {

/// Adds one result, which names no GPU, and any incident.
void measure_host(RunState& run, const CheckSpec& spec);

bool has_ports_to_measure(const Node& node);
/// In a worker that has the active RDMA ports, and each one's nearest GPU where that may be loaded.
void measure_ports(RunState& run, const CheckSpec& spec, const std::vector<Gpu>& loadable);

/// Runs a check on the devices that are not NVIDIA's, and adds a result where there are any.
void measure_other_devices(RunState& run, const CheckSpec& spec);

}  // namespace gpuvet::run
