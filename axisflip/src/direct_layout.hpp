// Builds a direct kernel's arguments. walk.hpp has the picture.
#pragma once

#include "problem.hpp"
#include "setting.hpp"
#include "walk.hpp"

namespace axisflip::detail {

/// Whether a direct kernel can count the problem's elements and offsets in 32 bits. The functions below need that.
bool fits_a_walk(const Problem& problem);

inline int64_t output_bytes_of(const Problem& problem, const Setting& setting) {
  return setting.output_bytes_for(problem.element_bytes);
}

/// The alignment of the output's pointer in the units of the problem's strides, which count elements of the input's
/// size.
inline int64_t output_alignment_of(const Problem& problem, const Setting& setting) {
  return setting.pointers.output * problem.element_bytes / output_bytes_of(problem, setting);
}

/// The elements of each contiguous run of the output, if L2 should fetch the sectors at both ends of every run;
/// otherwise 0. A store to part of a sector is slow if it finds that sector in DRAM.
int64_t gapped_row_of(const Problem& problem, const Setting& setting);

/// How a launch's threads are spread.
struct Spread {
  /// The place of the axis that starts the second group; -1 for none, so that threads follow the output's order.
  int down_axis = -1;
  /// As in Walk. A block has 2^thread_bits threads.
  uint32_t lane_bits = warp_bits, across_bits = 8, thread_bits = 8;
  bool down_first = false;
  /// For a gather: the most turns that a thread should take, and in which group.
  int turns = 1;
  bool turns_down = false;
  /// Whether words may run past the end of a row that is not very long. Such a word takes several times as long.
  bool breaks_words = true;
  /// Whether words may run on from axis 0 into axis 1 at all.
  bool wraps_words = true;
  /// Whether the problem's elements are whole vectors of a conversion.
  bool vectors = false;
};

/// In words where the output allows them.
void lay_out_gather(const Problem& problem, const Setting& setting, const Spread& spread, DirectKernel& kernel);

/// Whether both sides have a contiguous axis of their own, with the extents and alignment that patches need.
bool suits_patches(const Problem& problem, const Setting& setting);
/// For such a problem. The second group starts with the input's contiguous axis.
void lay_out_patches(const Problem& problem, const Setting& setting, const Spread& spread, DirectKernel& kernel);

/// For elements of up to 8 bytes, where the two sides have different fastest axes. A block moves `block_squares`.
void lay_out_squares(const Problem& problem, uint32_t block_squares, DirectKernel& kernel);

}  // namespace axisflip::detail
