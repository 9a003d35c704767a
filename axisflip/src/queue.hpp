// From a checked problem to work in a stream. These throw Failure.
#pragma once

#include <span>

#include "planner.hpp"
#include "scaling.hpp"

namespace axisflip::detail {

struct Item {
  Problem problem;
  Tensors tensors;
};

/// What the planner is to take the pointers' alignment for.
Alignment alignment_for(const Problem& problem, const Scaling& scaling, Tensors tensors);

/// `ready` is null, or the schedule for moving bits between aligned tensors.
void enqueue(const Problem& problem, const Schedule* ready, const Scaling& scaling, Tensors tensors, void* stream);
void enqueue(std::span<const Item> items, void* stream);

}  // namespace axisflip::detail
