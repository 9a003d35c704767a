// The general kernel: a thread for each element. It serves tiny tensors, and views with no contiguous axis.
#pragma once

#include "portable.hpp"
#include "problem.hpp"

namespace axisflip::detail {

struct StridedKernel {
  int64_t elements;
  int rank;
  Axis axes[max_axes];
};

template <class Operation>
AXISFLIP_INLINE void move_one(const StridedKernel& kernel, int64_t number, const char* input, char* output,
                              const Operation& operation) {
  AXISFLIP_UNROLL(1)
  for (int place = 0; place < kernel.rank; ++place) {
    const auto& axis = kernel.axes[place];
    const int64_t digit = number % axis.extent;
    number /= axis.extent;
    input += digit * axis.in;
    output += digit * axis.out;
  }
  operation.store(output, *reinterpret_cast<const Pack<typename Operation::Element, 1>*>(input));
}

}  // namespace axisflip::detail
