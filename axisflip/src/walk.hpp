// How the direct kernels find their work. They build no tables, so a small tensor waits for memory only once.
//
// The axes are listed in three groups: a run of the output, `across`; a run of the input, `down`; and the rest. A block
// covers a rectangle of the first two, and a warp a smaller one, so that both sides move whole sectors.
#pragma once

#include "digit_map.hpp"
#include "transfers.hpp"

namespace axisflip::detail {

constexpr uint32_t most_walk_threads = 256, warp_bits = 5;

/// A place in the first two groups, or a size of them.
struct Spot {
  uint32_t across, down;
};

struct Walk {
  uint32_t blocks, threads;
  /// Whether all axes are in the first group, so that the threads simply count through it.
  bool in_order;
  Spot size;
  /// The rectangles along the group that consecutive blocks follow and along the other, and the steps between them.
  Divisor first_blocks, second_blocks;
  Spot first_step, second_step;
  /// The bits of a thread's number that count across: the lowest of those in a warp, and in all.
  uint32_t lane_bits, across_bits;
};

/// Where a thread starts, and the number of that place among all.
struct Start {
  Spot spot;
  uint32_t number;
};

/// Each thread takes `width` places across.
AXISFLIP_INLINE Start thread_start(const Walk& walk, uint32_t block, uint32_t thread, uint32_t width) {
  if (walk.in_order) {
    const uint32_t number = (block * walk.threads + thread) * width;
    return {{number, 0}, number};
  }
  const auto join = [](uint32_t low, uint32_t high, uint32_t bits) { return low ^ ((low ^ high) & (~0U << bits)); };
  const uint32_t down_lane_bits = warp_bits - walk.lane_bits;
  const uint32_t across = join(thread, thread >> down_lane_bits, walk.lane_bits) & ~(~0U << walk.across_bits);
  const uint32_t down = join(thread >> walk.lane_bits, thread >> walk.across_bits, down_lane_bits);
  const uint32_t first = walk.first_blocks.take(block);
  const uint32_t second = walk.second_blocks.take(block);
  const Spot spot{across * width + first * walk.first_step.across + second * walk.second_step.across,
                  down + first * walk.first_step.down + second * walk.second_step.down};
  return {spot, (block * walk.size.down + spot.down) * walk.size.across + spot.across};
}

AXISFLIP_INLINE bool is_within(Spot spot, Spot size) { return spot.across < size.across && spot.down < size.down; }

/// `vectors` is for a conversion whose fastest axis is contiguous on both sides. It counts whole vectors as elements.
enum class Direct : uint8_t { elements, words, vectors, patches, squares };

/// For a gather whose words may run on from axis 0 into axis 1. If a word starts at `index` of axis 0, its element k
/// lies further by jump * ((k + max(0, index - first)) * factor >> 8).
struct Wraps {
  /// 0 where no word does.
  uint32_t factor;
  uint32_t first, jump;
  /// The places of axis 0, and of both axes.
  Divisor row, sheet;
};

/// A direct kernel's arguments.
struct DirectKernel {
  Direct kind;
  /// The elements of a word; otherwise 1.
  uint8_t width;
  Walk walk;
  CacheHint hint;
  /// The input's stride between a word's elements or a patch's rows, and the output's between a patch's columns.
  Offsets step;

  /// A gather's blocks cover only this much of the groups: a slab of one group's last axis. A thread then takes the
  /// same word of each further slab in turn, which costs no arithmetic but an addition.
  Spot slab, turn_step;
  Offsets turn_strides;
  uint32_t turns;
  Wraps wraps;
  /// For a gather: as gapped_row_of in direct_layout.hpp says.
  Divisor gapped_row;
  /// For the squares: how many there are, and the strides between a warp's lanes. Their walk and axes count
  /// squares.
  uint32_t squares;
  Offsets lane_step;

  /// This comes last, as a batch keeps only the part that is used.
  DigitMap axes;

  size_t used_bytes() const { return offsetof(DirectKernel, axes) + axes.used_bytes(); }
};

}  // namespace axisflip::detail
