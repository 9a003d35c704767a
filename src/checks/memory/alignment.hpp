// The kernels of memory.alignment, which copy structs of several sizes and alignments.
#pragma once

#include "gpu/owners.hpp"

namespace gpuvet::checks {

/// A struct of `bytes`, which the compiler knows to be aligned to `alignment`.
struct ElementKind {
  int bytes, alignment;
};

/// Copies one struct a thread. `from` holds a whole number of them.
void copy_elements(ElementKind kind, gpu::View to, gpu::View from, cudaStream_t stream);

}  // namespace gpuvet::checks
