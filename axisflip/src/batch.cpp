#include "batch.hpp"

#include <algorithm>

namespace axisflip::detail {

Batch::Outcome Batch::add(const Problem& problem, const Setting& given, Tensors tensors) {
  // A copy of this much takes about as long as one more launch.
  constexpr double most_bytes = 4 << 20;
  // Small tensors share a layout whatever their alignment beyond a vector's. A large one's plan depends on sectors.
  const int64_t shared = std::min({given.pointers.input, given.pointers.output, int64_t{16}});
  const Alignment pointers = given.device.caches(problem.bytes()) ? Alignment{shared, shared} : given.pointers;
  const size_t items_end = (kernel_.item_count + 1) * sizeof(BatchItem);
  if (pointers != pointers_ || !is_same(problem, problem_)) {
    const Setting setting{.pointers = pointers, .device = given.device};
    const auto wide = in_widest_units(problem, shared);
    if (!fits_a_walk(wide)) return Outcome::too_large;
    DirectKernel direct;
    plan_direct(wide, setting, direct, Launch::batched);
    if (is_faster_alone(wide, setting) &&
        direct_cost(wide, direct.kind) * static_cast<double>(wide.bytes()) > most_bytes)
      return Outcome::too_large;
    const size_t bytes = round_up(static_cast<int64_t>(direct.used_bytes()), alignof(DirectKernel));
    if (items_end + bytes > last_.layout_at) return Outcome::full;
    last_.layout_at -= bytes;
    last_.unit_bytes = static_cast<uint8_t>(wide.element_bytes);
    last_blocks_ = direct.walk.blocks;
    std::memcpy(kernel_.room + last_.layout_at, &direct, bytes);
    problem_ = problem;
    pointers_ = pointers;
  }
  if (items_end > last_.layout_at || kernel_.blocks + last_blocks_ > INT32_MAX) return Outcome::full;
  if (kernel_.item_count == 0) kernel_.blocks_each = Divisor::of(last_blocks_);
  if (kernel_.blocks_each.value != last_blocks_) kernel_.blocks_each.value = 0;
  kernel_.first_layout_at = last_.layout_at;
  last_.input = tensors.input;
  last_.output = tensors.output;
  last_.first_block = kernel_.blocks;
  std::memcpy(kernel_.room + kernel_.item_count++ * sizeof(BatchItem), &last_, sizeof(last_));
  kernel_.blocks += last_blocks_;
  return Outcome::added;
}

}  // namespace axisflip::detail
