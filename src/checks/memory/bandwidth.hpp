// The kernels of memory.bandwidth.
#pragma once

#include "gpu/tally.hpp"

namespace gpuvet::checks {

/// `depth` is that of gpu/depth.hpp.
void stream_copy(gpu::View to, gpu::View from, cudaStream_t stream, unsigned depth);

/// a = b + 3c on floats.
struct Triad {
  gpu::View a, b, c;

  void fill_inputs(cudaStream_t stream) const;
  void run(cudaStream_t stream, unsigned depth) const;
  /// Works from the inputs' seeds, not from their memory.
  void verify(gpu::Tally* tally, cudaStream_t stream) const;
};

}  // namespace gpuvet::checks
