// alpha * x + beta * y, in loops without branches, so that the compiler vectorises them for the caller's target.
#pragma once

#include "formats.hpp"
#include "scaling.hpp"

namespace axisflip::detail::host {

template <class Format, int Parts, bool ReadsOutput>
AXISFLIP_ALWAYS_INLINE void blend_as(const Scaling& scaling, char* __restrict buffer, const char* __restrict output,
                                     int64_t bytes) {
  using Real = decltype(Format::widen({}));
  using Stored = typename Format::Stored;
  const Real alpha[]{static_cast<Real>(scaling.alpha.real), static_cast<Real>(scaling.alpha.imag)};
  const Real beta[]{static_cast<Real>(scaling.beta.real), static_cast<Real>(scaling.beta.imag)};
  for (int64_t at = 0; at < bytes; at += Parts * sizeof(Stored)) {
    Real sums[Parts];
    for (int term = 0; term < (ReadsOutput ? 2 : 1); ++term) {
      const Real* factor = term == 0 ? alpha : beta;
      Stored x[Parts];
      for (int part = 0; part < Parts; ++part)
        std::memcpy(&x[part], (term == 0 ? buffer : output) + at + part * sizeof(Stored), sizeof(Stored));
      for (int part = 0; part < Parts; ++part) {
        Real product = factor[0] * Format::widen(x[part]);
        if constexpr (Parts == 2) product += (part == 0 ? -factor[1] : factor[1]) * x[1 - part];
        sums[part] = term == 0 ? product : sums[part] + product;
      }
    }
    for (int part = 0; part < Parts; ++part) {
      const Stored result = Format::narrow(sums[part]);
      std::memcpy(buffer + at + part * sizeof(Stored), &result, sizeof(Stored));
    }
  }
}

template <bool ReadsOutput>
AXISFLIP_ALWAYS_INLINE void blend_typed(const Scaling& scaling, char* buffer, const char* output, int64_t bytes) {
  switch (scaling.type) {
    case AXISFLIP_F16: return blend_as<Half, 1, ReadsOutput>(scaling, buffer, output, bytes);
    case AXISFLIP_BF16: return blend_as<Bfloat, 1, ReadsOutput>(scaling, buffer, output, bytes);
    case AXISFLIP_F32: return blend_as<Native<float>, 1, ReadsOutput>(scaling, buffer, output, bytes);
    case AXISFLIP_F64: return blend_as<Native<double>, 1, ReadsOutput>(scaling, buffer, output, bytes);
    case AXISFLIP_C64: return blend_as<Native<float>, 2, ReadsOutput>(scaling, buffer, output, bytes);
    default: return blend_as<Native<double>, 2, ReadsOutput>(scaling, buffer, output, bytes);
  }
}

/// `Bits` is as wide as one part of an element.
template <class Bits>
AXISFLIP_ALWAYS_INLINE void conjugate(char* elements, int64_t count) {
  for (int64_t at = 0; at < count; ++at) {
    Bits parts[2];
    std::memcpy(parts, elements + at * sizeof(parts), sizeof(parts));
    parts[1] ^= Bits{1} << (8 * sizeof(Bits) - 1);
    std::memcpy(elements + at * sizeof(parts), parts, sizeof(parts));
  }
}

AXISFLIP_ALWAYS_INLINE void blend_inline(const Scaling& scaling, char* buffer, const char* output, int64_t bytes) {
  if (scaling.conjugate && scaling.type == AXISFLIP_C64) conjugate<uint32_t>(buffer, bytes / 8);
  if (scaling.conjugate && scaling.type == AXISFLIP_C128) conjugate<uint64_t>(buffer, bytes / 16);
  if (!scaling.computes()) return;
  if (scaling.reads_output()) return blend_typed<true>(scaling, buffer, output, bytes);
  blend_typed<false>(scaling, buffer, output, bytes);
}

}  // namespace axisflip::detail::host
