// All that touches CUDA. These throw Failure.
#pragma once

#include "batch.hpp"
#include "planner.hpp"
#include "scaling.hpp"

namespace axisflip::detail {

void launch(const Schedule& schedule, const Scaling& scaling, const void* input, void* output, void* stream);
void launch(const BatchKernel& kernel, void* stream);

/// The bytes a second, read plus written, that a large copy should reach on the current device.
double copy_bandwidth();

}  // namespace axisflip::detail
