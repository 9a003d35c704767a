// The kernel that moves many small tensors in one launch. Their layouts travel in its arguments, so it allocates
// nothing.
#pragma once

#include <optional>

#include "portable.hpp"
#include "problem.hpp"

namespace axisflip::detail {

constexpr uint32_t batch_threads = 256, batch_units_per_thread = 4;
constexpr uint32_t batch_units_per_block = batch_threads * batch_units_per_thread;

struct BatchAxis {
  Divisor extent;
  int32_t in, out;
};

struct BatchItem {
  const char* input;
  char* output;
  uint32_t first_block, units;
  uint8_t first_axis, rank, unit_bytes;
};

/// Neighbours of one layout share their axes.
struct BatchKernel {
  uint32_t item_count = 0, axis_count = 0, blocks = 0;
  BatchItem items[80];
  BatchAxis axes[72];
};
static_assert(sizeof(BatchKernel) <= 4096, "the limit of a kernel's arguments before driver 530");

/// The problem in the units that a batch would move, where it is small enough to gain by sharing a launch.
std::optional<Problem> for_batch(const Problem& problem, Tensors tensors);

/// Adds what for_batch gave, unless the batch is full. An empty one has room.
bool add_to_batch(BatchKernel& kernel, const Problem& problem, Tensors tensors);

/// A thread loads all of its units before it stores one, so that they are in flight together.
template <class Unit>
AXISFLIP_INLINE void move_units(const BatchKernel& kernel, const BatchItem& item, uint32_t first) {
  Unit units[batch_units_per_thread]{};
  int32_t places[batch_units_per_thread]{};
  AXISFLIP_UNROLL(4)
  for (uint32_t turn = 0; turn < batch_units_per_thread; ++turn) {
    uint32_t number = first + turn * batch_threads;
    if (number >= item.units) continue;
    int32_t from = 0;
    AXISFLIP_UNROLL(1)
    for (int index = 0; index < item.rank; ++index) {
      const auto& axis = kernel.axes[item.first_axis + index];
      const auto digit = static_cast<int32_t>(axis.extent.take(number));
      from += digit * axis.in;
      places[turn] += digit * axis.out;
    }
    units[turn] = *reinterpret_cast<const Unit*>(item.input + from);
  }
  AXISFLIP_UNROLL(4)
  for (uint32_t turn = 0; turn < batch_units_per_thread; ++turn) {
    if (first + turn * batch_threads < item.units) *reinterpret_cast<Unit*>(item.output + places[turn]) = units[turn];
  }
}

AXISFLIP_INLINE void move_batch(const BatchKernel& kernel, uint32_t block, uint32_t thread) {
  uint32_t low = 0;
  for (uint32_t high = kernel.item_count; high - low > 1;) {
    const uint32_t middle = (low + high) / 2;
    (kernel.items[middle].first_block <= block ? low : high) = middle;
  }
  const auto& item = kernel.items[low];
  const uint32_t first = (block - item.first_block) * batch_units_per_block + thread;
  switch (item.unit_bytes) {
    case 1: return move_units<uint8_t>(kernel, item, first);
    case 2: return move_units<uint16_t>(kernel, item, first);
    case 4: return move_units<uint32_t>(kernel, item, first);
    case 8: return move_units<uint64_t>(kernel, item, first);
    default: return move_units<Pack<uint64_t, 2>>(kernel, item, first);
  }
}

}  // namespace axisflip::detail
