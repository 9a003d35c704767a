// An operation is what happens to an element on its way out. This one does nothing to it.
// A kernel asks its operation to get `ready` once it may read device memory, and stores through the result.
#pragma once

#include "portable.hpp"

namespace axisflip::detail {

template <class Bits>
struct Move {
  using Element = Bits;
  /// Every operation says whether it is common, and so has every kernel. One that is gives its output's size.
  static constexpr bool is_common = true;
  static constexpr int output_bytes = sizeof(Bits);
  AXISFLIP_INLINE const Move& ready() const { return *this; }
  template <int Count>
  AXISFLIP_INLINE void store(void* to, const Pack<Element, Count>& word) const {
    *static_cast<Pack<Element, Count>*>(to) = word;
  }
};

AXISFLIP_ANY_CALLER
template <class Use>
AXISFLIP_INLINE void with_move(int64_t element_bytes, Use use) {
  switch (element_bytes) {
    case 1: return use(Move<uint8_t>{});
    case 2: return use(Move<uint16_t>{});
    case 4: return use(Move<uint32_t>{});
    case 8: return use(Move<uint64_t>{});
    default: return use(Move<Pack<uint64_t, 2>>{});
  }
}

}  // namespace axisflip::detail
