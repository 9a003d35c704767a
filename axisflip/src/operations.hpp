// The operation for alpha * x + beta * y within one type.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "move.hpp"
#include "scaling.hpp"

namespace axisflip::detail {

/// `Stored` is the type of one part of an element, and `Real` that of the arithmetic.
template <class Stored, class Real, int Parts>
struct Blend {
  using Element = Pack<Stored, Parts>;
  static constexpr bool is_common = false;
  Real alpha[2], beta[2];
  bool reads_output;

  explicit Blend(const Scaling& scaling)
      : alpha{static_cast<Real>(scaling.alpha.real), static_cast<Real>(scaling.alpha.imag)},
        beta{static_cast<Real>(scaling.beta.real), static_cast<Real>(scaling.beta.imag)},
        reads_output(scaling.reads_output()) {}

  AXISFLIP_INLINE const Blend& ready() const { return *this; }

  AXISFLIP_INLINE static Real times(const Real* factor, const Element& x, int part) {
    const Real product = factor[0] * static_cast<Real>(x.values[part]);
    if constexpr (Parts == 1) {
      return product;
    } else {
      return product + (part == 0 ? -factor[1] : factor[1]) * static_cast<Real>(x.values[1 - part]);
    }
  }

  template <int Count>
  AXISFLIP_INLINE void store(void* to, const Pack<Element, Count>& word) const {
    Pack<Element, Count> old{};
    Pack<Element, Count> result;
    if (reads_output) old = *static_cast<const Pack<Element, Count>*>(to);
    for (int index = 0; index < Count; ++index) {
      for (int part = 0; part < Parts; ++part) {
        Real sum = times(alpha, word.values[index], part);
        if (reads_output) sum += times(beta, old.values[index], part);
        result.values[index].values[part] = static_cast<Stored>(sum);
      }
    }
    *static_cast<Pack<Element, Count>*>(to) = result;
  }
};

/// Calls `use` with the operation that moves bits or blends.
template <class Use>
void with_plain_operation(const Scaling& scaling, int64_t element_bytes, Use use) {
  if (scaling.moves_bits()) return with_move(element_bytes, use);
  switch (scaling.type) {
    case AXISFLIP_F16: return use(Blend<__half, float, 1>(scaling));
    case AXISFLIP_BF16: return use(Blend<__nv_bfloat16, float, 1>(scaling));
    case AXISFLIP_F32: return use(Blend<float, float, 1>(scaling));
    case AXISFLIP_F64: return use(Blend<double, double, 1>(scaling));
    case AXISFLIP_C64: return use(Blend<float, float, 2>(scaling));
    default: return use(Blend<double, double, 2>(scaling));
  }
}

}  // namespace axisflip::detail
