// Launches the usual kernels with the operations of axisflip_affine.
#include "kernels.cuh"
#include "quantize/affine_operation.hpp"

namespace axisflip::detail {

void launch_affine(const Schedule& schedule, const AffinePart& part, void* stream) {
  const char* input = part.tensors.input;
  char* output = part.tensors.output;
  with_affine_operation(part, [&]<class Operation>(const Operation& operation) {
    if constexpr (Operation::has_words) {
      launch_with(schedule, operation, input, output, stream);
    } else {
      const auto& walk = schedule.direct.walk;
      start(direct_kernel<Gather<1, Operation>, Operation>, {walk.blocks, walk.threads, 0}, stream, input, output,
            schedule.direct, operation);
    }
  });
}

}  // namespace axisflip::detail
