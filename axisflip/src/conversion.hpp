// The GPU's operations that convert, scale, accumulate and conjugate. move.hpp says what an operation is.
#pragma once

#include "move.hpp"
#include "scaling.hpp"
#include "word_formats.hpp"

namespace axisflip::detail {

/// The types of a conversion, where a kernel learns them only at run time.
struct AnyTypes {
  static constexpr bool brief = false;
  int type, output_type;
  bool saturate, reads_output, in_doubles, in_integers;

  explicit AnyTypes(const Scaling& scaling)
      : type(scaling.type),
        output_type(scaling.output_type),
        saturate(scaling.saturate),
        reads_output(scaling.reads_output()),
        in_doubles(scaling.in_doubles()),
        in_integers(scaling.in_integers()) {}
};

/// The same as constants, which spares each word about 40 instructions. One of the formats is floating.
template <class From, class To, bool Accumulates>
struct FixedTypes {
  static constexpr bool brief = true, saturate = false, reads_output = Accumulates;
  static constexpr bool in_doubles = std::is_same_v<From, Native<double>> || std::is_same_v<To, Native<double>>;
  From type;
  To output_type;

  explicit FixedTypes(const Scaling& /*scaling*/) {}
};

/// output = alpha * input + beta * output, between real types of these sizes.
template <class InputBits, class OutputBits, class Types = AnyTypes>
struct Convert : Types {
  using Element = InputBits;
  using Output = OutputBits;
  static constexpr bool ignores_place = true;
  template <class Real>
  struct Factors {
    Real alpha, beta;
  };

  bool computes;
  int scale_type;
  Factors<float> singles;
  const void* scale;
  Factors<double> doubles;

  explicit Convert(const Scaling& scaling)
      : Types(scaling),
        computes(scaling.computes()),
        scale_type(scaling.scale_type),
        singles{static_cast<float>(scaling.alpha.real), static_cast<float>(scaling.beta.real)},
        scale(scaling.scale),
        doubles{scaling.alpha.real, scaling.beta.real} {}

  AXISFLIP_INLINE Convert ready() const {
    Convert scaled = *this;
    if (scale == nullptr) [[likely]]
      return scaled;
    if (has_wide_side && this->in_doubles) {
      scaled.doubles.alpha *= read_as<double>(scale, scale_type);
    } else {
      scaled.singles.alpha *= read_as<float>(scale, scale_type);
    }
    return scaled;
  }

  template <int Count>
  AXISFLIP_INLINE void store(void* to, const Pack<Element, Count>& word) const {
    store_over(to, word, [to] { return bits_at<Pack<Output, Count>>(static_cast<const char*>(to)); });
  }

  /// `read_old` gives what the output holds now. It is called only if that counts.
  template <int Count, class ReadOld>
  AXISFLIP_INLINE void store_over(void* to, const Pack<Element, Count>& word, ReadOld read_old) const {
    if constexpr (has_wide_side) {
      if (this->in_doubles) return store_through(doubles, to, word, read_old);
    }
    if constexpr (!Types::brief) {
      if (this->in_integers) return store_through(Factors<Integer>{}, to, word, read_old);
    }
    store_through(singles, to, word, read_old);
  }

 private:
  static constexpr bool has_wide_side = sizeof(Element) == 8 || sizeof(Output) == 8;
  /// Integers wrap round, so a type as wide as both sides loses nothing.
  using Integer = std::conditional_t<has_wide_side, int64_t, int32_t>;

  template <class Real, int Count, class ReadOld>
  AXISFLIP_INLINE void store_through(Factors<Real> factors, void* to, const Pack<Element, Count>& word,
                                     ReadOld read_old) const {
    Real values[Count]{};
    widen_word(this->type, word, values);
    if (std::is_floating_point_v<Real> && (this->reads_output || computes)) {
      for (int index = 0; index < Count; ++index) values[index] *= factors.alpha;
      if (this->reads_output) {
        Real old[Count]{};
        widen_word(this->output_type, read_old(), old);
        for (int index = 0; index < Count; ++index) values[index] += factors.beta * old[index];
      }
    }
    store_narrowed<Output>(this->output_type, this->saturate, values, to);
  }
};

/// The same within one complex type, whose input may also be conjugated.
template <class Real>
struct ComplexBlend {
  using Element = std::conditional_t<sizeof(Real) == 4, uint64_t, Pack<uint64_t, 2>>;
  using Output = Element;
  struct Complex {
    Real real, imag;
  };

  bool conjugate, computes, reads_output;
  int scale_type;
  const void* scale;
  Complex alpha, beta;

  explicit ComplexBlend(const Scaling& scaling)
      : conjugate(scaling.conjugate),
        computes(scaling.computes()),
        reads_output(scaling.reads_output()),
        scale_type(scaling.scale_type),
        scale(scaling.scale),
        alpha{static_cast<Real>(scaling.alpha.real), static_cast<Real>(scaling.alpha.imag)},
        beta{static_cast<Real>(scaling.beta.real), static_cast<Real>(scaling.beta.imag)} {}

  AXISFLIP_INLINE ComplexBlend ready() const {
    ComplexBlend scaled = *this;
    if (scale == nullptr) return scaled;
    const Real factor = read_as<Real>(scale, scale_type);
    scaled.alpha = {alpha.real * factor, alpha.imag * factor};
    return scaled;
  }

  template <int Count>
  AXISFLIP_INLINE void store(void* to, Pack<Element, Count> word) const {
    Pack<Element, Count> old{};
    if (reads_output) old = bits_at<Pack<Element, Count>>(static_cast<const char*>(to));
    for (int index = 0; index < Count; ++index) {
      auto value = bits_as<Complex>(word.values[index]);
      if (conjugate) value.imag = -value.imag;
      if (computes) value = product(alpha, value);
      if (reads_output) {
        const Complex kept = product(beta, bits_as<Complex>(old.values[index]));
        value = {value.real + kept.real, value.imag + kept.imag};
      }
      word.values[index] = bits_as<Element>(value);
    }
    Move<Element>().store(to, word);
  }

 private:
  AXISFLIP_INLINE static Complex product(Complex left, Complex right) {
    return {left.real * right.real - left.imag * right.imag, left.real * right.imag + left.imag * right.real};
  }
};

template <class Format, class... Formats>
constexpr bool is_among = (std::is_same_v<Format, Formats> || ...);
template <class Format>
constexpr bool is_usual_float = is_among<Format, Native<float>, Half, Bfloat>;

/// The conversions that get kernels of their own: those of models' tensors, pixels and samples. Each adds about 25 KB
/// to the library for each architecture.
template <class From, class To, bool Accumulates>
constexpr bool is_common = [] {
  if (Accumulates)
    return (is_usual_float<From> && is_among<To, From, Native<float>>) ||
           (std::is_same_v<From, Native<double>> && std::is_same_v<To, From>);
  if (is_usual_float<From>) return is_usual_float<To> || is_among<To, E4m3, SaturatedE4m3, Native<uint8_t>>;
  if (is_among<From, E4m3, Native<uint8_t>, Native<int8_t>>) return is_usual_float<To>;
  return is_among<From, Native<int16_t>, Native<int32_t>, Native<double>> && std::is_same_v<To, Native<float>>;
}();

/// Calls `use` with a common conversion, or returns false.
template <bool Accumulates, class Use>
bool with_common_conversion(const Scaling& scaling, Use use) {
  bool used = false;
  with_format(scaling.type, false, [&]<class From>(From /*from*/) {
    with_format(scaling.output_type, scaling.saturate, [&]<class To>(To /*to*/) {
      if constexpr (is_common<From, To, Accumulates>) {
        using Types = FixedTypes<From, To, Accumulates>;
        use(Convert<Unsigned<sizeof(typename From::Stored)>, Unsigned<sizeof(typename To::Stored)>, Types>(scaling));
        used = true;
      }
    });
  });
  return used;
}

/// Calls `use` with the operation that does what `scaling` asks.
template <class Use>
void with_operation(const Scaling& scaling, int64_t element_bytes, Use use) {
  if (scaling.moves_bits()) return with_move(element_bytes, use);
  if (scaling.type == AXISFLIP_C64) return use(ComplexBlend<float>(scaling));
  if (scaling.type == AXISFLIP_C128) return use(ComplexBlend<double>(scaling));
  if (scaling.reads_output() ? with_common_conversion<true>(scaling, use) : with_common_conversion<false>(scaling, use))
    return;
  with_unit(element_bytes, [&](auto input) {
    with_unit(scaling.output_bytes(element_bytes),
              [&](auto output) { use(Convert<decltype(input), decltype(output)>(scaling)); });
  });
}

}  // namespace axisflip::detail
