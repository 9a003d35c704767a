// Takes a GPU's free memory for a test, and gives it back when a job needs it.
#pragma once

#include <array>
#include "checks/harness/context.hpp"

namespace gpuvet::checks {

/// Takes all usable memory, in pieces that each keep a kernel short and fit around fragmentation.
std::vector<gpu::Buffer> claim_memory(const Context& context);

/// Keeps the host two steps ahead of the GPU and no more, so that its memory can be given back at once when a job
/// starts.
class ShortQueue {
 public:
  explicit ShortQueue(const Context& context) : context_(context) {}

  /// Waits for the step before the last. Throws GpuTaken.
  void end_step() {
    ends_[steps_ % ends_.size()].record(context_.stream());
    if (++steps_ >= ends_.size()) gpu::check(cudaEventSynchronize(ends_[steps_ % ends_.size()]), "waiting for the GPU");
    context_.give_way();
  }

 private:
  const Context& context_;
  std::array<gpu::Marker, 3> ends_;
  std::size_t steps_ = 0;
};

}  // namespace gpuvet::checks
