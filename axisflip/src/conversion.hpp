// The GPU's operations for what axisflip_options adds: conversion, conjugation, and a scale in device memory.
#pragma once

#include "common_conversion.hpp"
#include "formats.hpp"
#include "notional_output.hpp"
#include "operations.hpp"

namespace axisflip::detail {

/// Between any two real types. A kernel is compiled for each size of input, and all of its threads take the same
/// branches on the types.
template <class Bits>
struct Convert {
  using Element = Bits;
  static constexpr bool is_common = false;
  char* anchor;
  int type, output_type;
  bool saturate, computes, reads_output, in_doubles, in_integers;
  double alpha, beta;
  float single_alpha, single_beta;
  const void* scale;
  int scale_type;

  Convert(const Scaling& scaling, const NotionalOutput& output)
      : anchor(output.anchor),
        type(scaling.type),
        output_type(scaling.output_type),
        saturate(scaling.saturate),
        computes(scaling.computes()),
        reads_output(scaling.reads_output()),
        in_doubles(scaling.in_doubles()),
        in_integers(scaling.in_integers()),
        alpha(scaling.alpha.real),
        beta(scaling.beta.real),
        single_alpha(static_cast<float>(alpha)),
        single_beta(static_cast<float>(beta)),
        scale(scaling.scale),
        scale_type(scaling.scale_type) {}

  AXISFLIP_INLINE Convert ready() const {
    Convert scaled = *this;
    if (scale != nullptr && in_doubles) scaled.alpha *= read_as<double>(scale, scale_type);
    if (scale != nullptr && !in_doubles) scaled.single_alpha *= read_as<float>(scale, scale_type);
    return scaled;
  }

  template <int Count>
  AXISFLIP_INLINE void store(void* to, const Pack<Element, Count>& word) const {
    if (in_integers) return store_through<int64_t>(to, word, 1, 0);
    if (in_doubles) return store_through<double>(to, word, alpha, beta);
    store_through<float>(to, word, single_alpha, single_beta);
  }

 private:
  template <class Real, int Count>
  AXISFLIP_INLINE void store_through(void* to, const Pack<Element, Count>& word, Real times, Real old_times) const {
    Real values[Count]{};
    with_format(type, false, [&](auto format) {
      using Format = decltype(format);
      if constexpr (sizeof(typename Format::Stored) == sizeof(Element) && passes_through<Format, Real>) {
        for (int index = 0; index < Count; ++index)
          values[index] = static_cast<Real>(Format::widen(bits_as<typename Format::Stored>(word.values[index])));
      }
    });
    if (std::is_floating_point_v<Real> && computes) {
      for (int index = 0; index < Count; ++index) values[index] *= times;
    }
    with_format(output_type, saturate, [&](auto format) {
      using Format = decltype(format);
      if constexpr (passes_through<Format, Real>) {
        using Stored = typename Format::Stored;
        // No access is wider than 16 bytes.
        constexpr int most = 16 / sizeof(Stored), width = Count < most ? Count : most;
        auto* packs = reinterpret_cast<Pack<Stored, width>*>(real_place<Element, Stored>(anchor, to));
        for (int part = 0; part < Count / width; ++part) {
          Real* const sums = values + part * width;
          if (std::is_floating_point_v<Real> && reads_output) {
            const auto old = packs[part];
            for (int index = 0; index < width; ++index)
              sums[index] += old_times * static_cast<Real>(Format::widen(old.values[index]));
          }
          Pack<Stored, width> result;
          for (int index = 0; index < width; ++index) result.values[index] = Format::narrow(sums[index]);
          packs[part] = result;
        }
      }
    });
  }
};

/// A complex type that is conjugated, or has a scale.
template <class Real>
struct Conjugate {
  using Element = Pack<Real, 2>;
  static constexpr bool is_common = false;
  Blend<Real, Real, 2> blend;
  bool conjugate, computes;
  const void* scale;
  int scale_type;

  explicit Conjugate(const Scaling& scaling)
      : blend(scaling),
        conjugate(scaling.conjugate),
        computes(scaling.computes()),
        scale(scaling.scale),
        scale_type(scaling.scale_type) {}

  AXISFLIP_INLINE Conjugate ready() const {
    Conjugate scaled = *this;
    const Real factor = scale != nullptr ? read_as<Real>(scale, scale_type) : 1;
    scaled.blend.alpha[0] *= factor;
    scaled.blend.alpha[1] *= factor;
    return scaled;
  }

  AXISFLIP_INLINE void store(void* to, Pack<Element, 1> word) const {
    if (conjugate) word.values[0].values[1] = -word.values[0].values[1];
    if (computes) return blend.store(to, word);
    *static_cast<Pack<Element, 1>*>(to) = word;
  }
};

/// Calls `use` with the operation, and with the output that its kernel is to be given.
template <class Use>
void with_operation(const Scaling& scaling, int64_t element_bytes, char* output, Use use) {
  if (scaling.moves_bits() || (scaling.is_blend() && !scaling.is_common()))
    return with_plain_operation(scaling, element_bytes, [&](const auto& operation) { use(operation, output); });
  if (scaling.type == AXISFLIP_C64) return use(Conjugate<float>(scaling), output);
  if (scaling.type == AXISFLIP_C128) return use(Conjugate<double>(scaling), output);
  const NotionalOutput notional(output, element_bytes, scaling.output_bytes(element_bytes));
  with_move(element_bytes, [&](auto move) {
    using Bits = typename decltype(move)::Element;
    if constexpr (sizeof(Bits) <= 4) {
      if (scaling.is_common()) return with_common_conversion<Bits>(scaling, notional, use);
    }
    if constexpr (sizeof(Bits) <= 8) use(Convert<Bits>(scaling, notional), notional.start);
  });
}

}  // namespace axisflip::detail
