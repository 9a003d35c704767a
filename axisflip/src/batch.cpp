#include "batch.hpp"

#include <algorithm>

namespace axisflip::detail {

std::optional<Problem> for_batch(const Problem& problem, Tensors tensors) {
  // At worst each unit costs a sector. This many are 8 MiB of them, which take about as long as one more launch.
  constexpr int64_t most_units = 256 << 10;
  const auto addresses = reinterpret_cast<intptr_t>(tensors.input) | reinterpret_cast<intptr_t>(tensors.output);
  auto wide = in_widest_units(problem, alignment_of(addresses, 16));
  const auto is_near = [](const Span& span) { return span.end - span.begin <= INT32_MAX; };
  if (wide.elements > most_units || !is_near(wide.input) || !is_near(wide.output)) return std::nullopt;
  return wide;
}

bool add_to_batch(BatchKernel& kernel, const Problem& problem, Tensors tensors) {
  if (kernel.item_count == std::size(kernel.items)) return false;
  const auto rank = static_cast<uint32_t>(problem.rank);
  const auto same = [](const Axis& axis, const BatchAxis& known) {
    return axis == Axis{known.extent.value, known.in, known.out};
  };
  if (rank > kernel.axis_count ||
      !std::equal(problem.axes.begin(), problem.axes.begin() + rank, kernel.axes + kernel.axis_count - rank, same)) {
    if (kernel.axis_count + rank > std::size(kernel.axes)) return false;
    for (uint32_t place = 0; place < rank; ++place) {
      const auto& axis = problem.axes[place];
      kernel.axes[kernel.axis_count++] = {Divisor::of(axis.extent), static_cast<int32_t>(axis.in),
                                          static_cast<int32_t>(axis.out)};
    }
  }
  kernel.items[kernel.item_count++] = {tensors.input,
                                       tensors.output,
                                       kernel.blocks,
                                       static_cast<uint32_t>(problem.elements),
                                       static_cast<uint8_t>(kernel.axis_count - rank),
                                       static_cast<uint8_t>(rank),
                                       static_cast<uint8_t>(problem.element_bytes)};
  kernel.blocks += divide_up(problem.elements, batch_units_per_block);
  return true;
}

}  // namespace axisflip::detail
