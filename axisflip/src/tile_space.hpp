// The axes that tiles are cut from: the problem's own, or those with each side's run merged into one.
#pragma once

#include <optional>

#include "problem.hpp"
#include "setting.hpp"
#include "tile.hpp"

namespace axisflip::detail {

struct TileSpace {
  /// A merged axis has no single stride on the other side. It holds the alignment of those strides there.
  Problem problem;
  Alignment pointers;
  /// The axes in the input's order, and how many leading axes are contiguous on each side.
  std::array<int, max_axes> by_input;
  int input_run_axes = 0, output_run_axes = 0;
  /// As in TileKernel.
  AxisList merged_output{}, merged_input{};

  /// The strides that the kernel steps by: 0 for a merged axis.
  int64_t input_stride(int place) const { return place == 0 && merged_output.rank > 0 ? 0 : problem.axes[place].in; }
  int64_t output_stride(int place) const {
    return place == by_input[0] && merged_input.rank > 0 ? 0 : problem.axes[place].out;
  }
};

TileSpace box_space(const Problem& problem, Alignment pointers);

/// Empty where the runs start with the same axis, or have nothing to merge. Both sides must have a contiguous axis.
std::optional<TileSpace> merged_space(const TileSpace& box);

}  // namespace axisflip::detail
