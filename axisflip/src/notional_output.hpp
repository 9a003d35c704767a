// Lets the kernels write an output whose elements have another size than the input's.
#pragma once

#include "portable.hpp"

namespace axisflip::detail {

/// The kernels know one element size, the input's. So they are given a notional output with elements of that size, each
/// as aligned as the real one, and a conversion maps every store to the real output. The two meet at `anchor`.
struct NotionalOutput {
  char *anchor, *start;

  NotionalOutput(char* real, int64_t input_bytes, int64_t output_bytes)
      : anchor(real - low_bits(real, 4096)),
        start(input_bytes == output_bytes ? real : anchor + (real - anchor) / output_bytes * input_bytes) {}
};

/// The real element for one of the notional output.
template <class Notional, class Real>
AXISFLIP_INLINE Real* real_place(char* anchor, void* notional) {
  if constexpr (sizeof(Notional) == sizeof(Real))
    return static_cast<Real*>(notional);
  else
    return reinterpret_cast<Real*>(anchor) + (static_cast<Notional*>(notional) - reinterpret_cast<Notional*>(anchor));
}

}  // namespace axisflip::detail
