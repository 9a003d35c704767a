// The axes that tiles are cut from: the problem's own, or those with each side's run merged into one.
#pragma once

#include <optional>

#include "problem.hpp"
#include "setting.hpp"
#include "tile.hpp"

namespace axisflip::detail {

struct TileSpace {
  /// Its output strides count the output's real bytes. A merged axis has no single stride on the other side, and holds
  /// the alignment of those strides there.
  Problem problem;
  Alignment pointers;
  int64_t output_bytes;
  bool moves_bits;
  /// As in TileKernel.
  bool gapped_output;
  /// The axes in the input's order, and how many leading axes are contiguous on each side. The input's may overlap.
  std::array<int, max_axes> by_input;
  int input_run_axes = 0, output_run_axes = 0;
  /// As in TileKernel.
  AxisList merged_output{}, merged_input{};

  int per_word() const { return word_elements(problem.element_bytes, output_bytes); }
  int64_t word_bytes() const { return per_word() * output_bytes; }
  /// Whether it is a plain move of single bytes.
  bool moves_bytes() const { return moves_bits && output_bytes == 1; }
  int64_t mean_bytes() const { return problem.mean_bytes(output_bytes); }
  /// As in TileKernel. Each lane of a gather then finds its word's rows in other banks than its neighbour.
  uint32_t skew_shift() const {
    return merged_output.rank > 0 && per_word() > 1 ? std::countr_zero(static_cast<uint32_t>(per_word())) : no_skew;
  }

  /// The strides that the kernel steps by: 0 for a merged axis.
  int64_t input_stride(int place) const { return place == 0 && merged_output.rank > 0 ? 0 : problem.axes[place].in; }
  int64_t output_stride(int place) const {
    return place == by_input[0] && merged_input.rank > 0 ? 0 : problem.axes[place].out;
  }
};

TileSpace box_space(const Problem& problem, const Setting& setting);

/// Empty where the runs start with the same axis, or have nothing to merge. Both sides must have a contiguous axis.
std::optional<TileSpace> merged_space(const TileSpace& box);

}  // namespace axisflip::detail
