// What the choice of a kernel asks about a problem: its size beside the L2 cache, and how its input lies.
#pragma once

#include "direct_layout.hpp"

namespace axisflip::detail {

/// The mean of the bytes that are read and written.
int64_t mean_bytes(const Problem& problem, const Setting& setting);

/// Whether the tensor stays in the L2 cache.
bool is_small(const Problem& problem, const Setting& setting);

/// Whether a small tensor has at most `limit` elements for each SM.
bool has_few(const Problem& problem, const Setting& setting, int64_t limit);

/// Whether the tensor is several times as large as the L2 cache.
bool is_huge(const Problem& problem, const Setting& setting);

/// For the loads of any kernel, given the mean of the bytes that it reads and writes.
CacheHint cache_hint_for(int64_t tensor_bytes, const Device& device);

/// How the input lies, as seen in the output's order.
struct Reading {
  std::array<int, max_axes> by_input;
  /// The place of the first axis that repeats the input; -1 for none.
  int broadcast = -1;
  /// The bytes that are contiguous on each side. The input's axes may overlap.
  int64_t input_run, output_run;
  /// Whether a warp that follows the output's order uses most of each sector that it loads.
  bool in_order = true;
  /// Whether the output's fastest axis takes one of a few interleaved values, such as a channel of each pixel.
  bool splits_channels = false;
};

Reading reading_of(const Problem& problem, const Setting& setting);

/// Whether a very short axis stays the fastest, as the channels do when an image is rotated.
bool keeps_pixels(const Problem& problem, const Reading& reading);

}  // namespace axisflip::detail
