// Fills an input and checks an output, straight from the definition. It shares no code with axisflip.
#pragma once

#include "gpu/tally.hpp"
#include "transpose/cases.hpp"

namespace gpuvet::transpose {

class Reference {
 public:
  /// The case's size must not overflow.
  Reference(const Case& shape, std::size_t element_bytes);

  void fill_on_gpu(void* input, cudaStream_t stream) const;
  void verify_on_gpu(const void* output, gpu::Tally* tally, cudaStream_t stream) const;
  void fill_on_host(void* input) const;
  std::uint64_t count_wrong_on_host(const void* output) const;

  /// For each axis of the output: its extent, and its stride in the input.
  struct Definition {
    std::uint64_t elements, element_bytes, rank, extents[64], strides[64];
  };

 private:
  Definition definition_;
};

}  // namespace gpuvet::transpose
