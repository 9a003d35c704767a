// The start of every simulated kernel.
#pragma once

#include "gpu/owners.hpp"
#include "simulation/world.hpp"

namespace gpuvet::simulation {

/// Locks the world, and throws as CUDA would where the kernel may not touch these bytes.
inline std::unique_lock<std::mutex> launch(cudaStream_t stream, std::initializer_list<gpu::View> touched) {
  std::unique_lock lock(world().mutex);
  for (const auto& view : touched) gpu::check(world().may_launch(stream, view.data, view.bytes), "launching a kernel");
  return lock;
}

}  // namespace gpuvet::simulation
