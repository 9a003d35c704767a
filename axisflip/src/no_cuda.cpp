// Stands in for launch.cu in a build for the CPU alone.
#include "launch.hpp"

namespace axisflip::detail {

double copy_bandwidth() {
  throw Failure(AXISFLIP_CUDA_ERROR,
                "this axisflip was built without a CUDA compiler, for the CPU alone; build it again with nvcc on PATH");
}

void launch(const Schedule& schedule, const Scaling&, const void*, void*, void*) {
  if (schedule.kind != KernelKind::none) copy_bandwidth();
}

void launch(const BatchKernel&, void*) { copy_bandwidth(); }

}  // namespace axisflip::detail
