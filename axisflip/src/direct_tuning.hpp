// The thresholds that choose among the kernels, and that spread a direct kernel's threads. They come from timings of
// every choice on an H100 and an H200, and `make refit` does not change them.
#pragma once

#include <cstdint>

namespace axisflip::detail {

struct DirectTuning {
  // When a warp may simply follow the output's order.

  /// The bytes of the input that it must cover before the order of the two sides differs.
  int64_t in_order_bytes = 48;
  /// Pixels become planes in order if they have fewer channels than this, a plane has this many pixels, and the pixels
  /// take at most this fraction of the L2 cache, where each later plane finds them.
  int64_t pixel_channels = 4, plane_pixels = 128, cache_fraction = 8;
  /// Planes become pixels in order up to this many planes, or this many for a small tensor that cannot have patches.
  int64_t planes = 8, small_planes = 24;

  // When tiles pay. A tile kernel takes about 1.5 us longer than the others to start.

  /// Up to this many elements for each SM, a gather is faster. The limit is higher if it can store words, and higher
  /// still if it also reads in order.
  int64_t few_elements = 8192, few_elements_in_words = 24576, few_elements_in_order = 49152;
  /// Those limits are divided by this for a tensor of many axes, whose gather is more scattered.
  int64_t high_rank_divisor = 2;
  /// Up to this many for each SM, squares are faster. This counts their idle places too, and a conversion makes each
  /// place dearer.
  int64_t few_square_places = 49152, few_converted_square_places = 28672;
  /// The share of a square's places that must be busy, in a small tensor and in a large one.
  double least_square_fill = 0.53, least_large_square_fill = 0.85;
  /// Patches are faster up to this multiple of the L2 cache, and up to the cache's own size for single bytes.
  int64_t patch_caches = 2;
  /// A tile loads the ends of a row with gaps an element at a time, so such rows must have this many bytes.
  /// They need the second number if they are narrowed, and a gather could read them in order and store words.
  int64_t shortest_gapped_row_bytes = 128, long_gapped_row_bytes = 8192;
  /// A tensor that could be read in order needs an input run of this many bytes.
  int64_t shortest_in_order_run_bytes = 1024;
  /// If its output has gaps that start inside sectors, each row between them needs this many bytes. Narrow elements
  /// count as 4 bytes, because a gather is no faster for them.
  int64_t shortest_gapped_output_bytes = 192;
  /// An axis that stays the fastest counts as a pixel if it has fewer bytes than this.
  int64_t pixel_bytes = 8;
  /// Rows of 16-byte units are gathered faster from this many bytes.
  int64_t long_row_bytes = 256;

  // The input's place in the L2 cache, by the tensor's size as a multiple of that cache.

  /// Between the first two the input leaves L2 first, and above the third it leaves last.
  double evict_first_from = 0.25, evict_first_to = 0.8, evict_last_from = 2.5;

  // Blocks. A count of bits is the base-2 logarithm of a count of threads.

  /// Up to this many bytes for each SM, smaller blocks share a tensor out more evenly.
  int64_t tiny_bytes = 16384;
  uint32_t gather_block_bits = 8;
  /// A GPU starts fewer than one block in a nanosecond, so above this many squares for each SM, a block takes two.
  int64_t single_squares = 12;

  // The threads of a warp, and of a block, that lie along the output's run.

  /// For patches: in a tiny tensor, in most, and in one of wide elements that does not stay in the L2 cache.
  struct PatchBlock {
    uint32_t thread_bits, lane_bits, across_bits;
  };
  PatchBlock tiny_patches{6, 2, 3}, usual_patches{7, 2, 4}, large_patches{8, 3, 5};
  /// A warp stores a sector of aligned words to each row, or a longer piece where the rows may be unaligned.
  uint32_t word_lane_bits = 2, wide_element_lane_bits = 3, kept_axis_lane_bits = 4, plane_lane_bits = 4;
  uint32_t element_lane_bits = 5, small_element_lane_bits = 4;
  uint32_t in_order_across_bits = 7;
  /// What each bit of distance from those values costs, as a share of the threads that are busy.
  double lane_bit_cost = 0.25, across_bit_cost = 0.04;

  /// A broadcast's repeats share a block if its rows have this many elements.
  int64_t shortest_broadcast_row = 256;

  // The turns that a gather's thread takes.

  /// Up to this many words for each SM a thread takes one, and up to the second number two. Otherwise it takes four.
  int64_t one_turn_words = 1400, two_turn_words = 4000;
  /// The same for single elements of less than 8 bytes, whose addresses are more of the work.
  int64_t one_turn_elements = 500, two_turn_elements = 2400;
  /// In a batch, a thread takes one up to this many words for each SM, and otherwise four.
  int64_t one_turn_batched_words = 62;
  /// Words that run past the end of a row cost a small tensor more than they gain, up to this many elements for each
  /// SM.
  int64_t unbroken_elements = 4600;

  // The predicted time, as a multiple of a copy's.

  /// Memory gives this many bytes at a time, so shorter gaps are read too.
  int64_t fetch_bytes = 64;
  /// The cost of the traffic, and that of the instructions that gather single bytes.
  double traffic_cost = 1.03, single_byte_cost = 3.2;
};

inline constexpr DirectTuning direct_tuning{};

}  // namespace axisflip::detail
