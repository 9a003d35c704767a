// Turns the number of a place in a box of any rank into its offsets, in few instructions.
//
// The usual way takes the number's digits off one after the other, so each division waits for the last. But the sum of
// digits times strides is also
//
//     n * stride[0] + n / extent[0] * change[1] + n / (extent[0] * extent[1]) * change[2] + ...
//
// where change[k] = stride[k] - extent[k - 1] * stride[k - 1]. These divisions are independent, and need no remainders.
// The terms may overflow, so the arithmetic is unsigned, and wraps round to the right sum.
#pragma once

#include <cstddef>

#include "portable.hpp"

namespace axisflip::detail {

/// A direct kernel's strides and offsets count elements, and fit in 32 bits with a sign.
struct Offsets {
  uint32_t in, out;

  bool operator==(const Offsets&) const = default;
  AXISFLIP_INLINE Offsets plus(uint32_t times, Offsets step) const {
    return {in + times * step.in, out + times * step.out};
  }
};

template <class T>
AXISFLIP_INLINE T* at_offset(T* pointer, uint32_t offset) {
  return pointer + static_cast<int32_t>(offset);
}

struct DigitMap {
  /// A box has fewer than 2^31 places, and no unit axes.
  static constexpr uint32_t most_axes = 31;
  /// So many axes are handled without a loop, whose reads of the kernel's arguments would be slower.
  static constexpr uint32_t unrolled_axes = 6;

  struct Carry {
    Reciprocal place;
    Offsets change;
  };

  uint32_t rank;
  Offsets first_stride;
  /// For each further axis. Those of missing axes are zero, as far as they are unrolled.
  Carry carries[most_axes - 1];

  AXISFLIP_INLINE Offsets at(uint32_t number) const {
    Offsets sum = Offsets{}.plus(number, first_stride);
    const auto add_axis = [&](uint32_t axis) {
      sum = sum.plus(carries[axis - 1].place.quotient(number), carries[axis - 1].change);
    };
    add_axis(1);
    if (rank <= 2) return sum;
    add_axis(2);
    add_axis(3);
    if (rank <= 4) return sum;
    add_axis(4);
    add_axis(5);
    AXISFLIP_UNROLL(1)
    for (uint32_t axis = unrolled_axes; axis < rank; ++axis) add_axis(axis);
    return sum;
  }

  /// How much of it `at` reads, at most.
  size_t used_bytes() const {
    return offsetof(DigitMap, carries) + smaller(larger(rank, 1U), most_axes - 1) * sizeof(Carry);
  }
};

/// Fills a DigitMap, from the fastest axis to the slowest.
class MapBuilder {
 public:
  explicit MapBuilder(DigitMap& map) : map_(map) {
    map.rank = 0;
    map.first_stride = {};
    for (uint32_t axis = 1; axis < DigitMap::unrolled_axes; ++axis) map.carries[axis - 1] = {};
  }

  void append(int64_t extent, Offsets stride) {
    if (extent == 1) return;
    const Offsets change = stride.plus(static_cast<uint32_t>(-last_extent_), last_stride_);
    if (map_.rank == 0) {
      map_.first_stride = stride;
      map_.rank = 1;
    } else if (change != Offsets{}) {
      map_.carries[map_.rank++ - 1] = {Reciprocal::of(volume_), change};
    }
    volume_ *= extent;
    last_extent_ = extent;
    last_stride_ = stride;
  }

  int64_t volume() const { return volume_; }

 private:
  DigitMap& map_;
  int64_t volume_ = 1, last_extent_ = 0;
  Offsets last_stride_{};
};

}  // namespace axisflip::detail
