// All that touches CUDA. These throw Failure.
#pragma once

#include "planner.hpp"
#include "scaling.hpp"

namespace axisflip::detail {

struct BatchKernel;
struct ExchangeKernel;

/// The current device's figures. CUDA is asked for them once.
const Device& current_device();

void launch(const Schedule& schedule, const Scaling& scaling, const void* input, void* output, void* stream);
void launch(const BatchKernel& kernel, void* stream);
void launch(const ExchangeKernel& kernel, void* data, void* stream);

}  // namespace axisflip::detail
