// The operation for the conversions that Scaling::is_common allows. A kernel is compiled for each pair of sizes, and so
// has only a few types to tell apart.
#pragma once

#include "formats.hpp"
#include "notional_output.hpp"
#include "scaling.hpp"

namespace axisflip::detail {

/// As with_format, among the common types of one size.
template <int Bytes, class Use>
AXISFLIP_INLINE void with_common_format(int type, bool saturate, Use use) {
  if constexpr (Bytes == 4) {
    use(Native<float>{});
  } else if constexpr (Bytes == 2) {
    type == AXISFLIP_BF16 ? use(Bfloat{}) : use(Half{});
  } else if (type < AXISFLIP_F8_E4M3) {
    type == AXISFLIP_U8 ? use(Native<uint8_t>{}) : use(Native<int8_t>{});
  } else if (type == AXISFLIP_F8_E4M3) {
    saturate ? use(SaturatedE4m3{}) : use(E4m3{});
  } else {
    use(E5m2{});
  }
}

template <class Bits, class OutputBits>
struct CommonConvert {
  using Element = Bits;
  static constexpr bool is_common = true;
  static constexpr int output_bytes = sizeof(OutputBits);
  char* anchor;
  int type, output_type;
  bool saturate, computes;
  float alpha;
  const void* scale;
  int scale_type;

  CommonConvert(const Scaling& scaling, const NotionalOutput& output)
      : anchor(output.anchor),
        type(scaling.type),
        output_type(scaling.output_type),
        saturate(scaling.saturate),
        computes(scaling.computes()),
        alpha(static_cast<float>(scaling.alpha.real)),
        scale(scaling.scale),
        scale_type(scaling.scale_type) {}

  AXISFLIP_INLINE CommonConvert ready() const {
    CommonConvert scaled = *this;
    if (scale != nullptr) scaled.alpha *= read_as<float>(scale, scale_type);
    return scaled;
  }

  template <int Count>
  AXISFLIP_INLINE void store(void* to, const Pack<Element, Count>& word) const {
    float values[Count];
    with_common_format<sizeof(Element)>(type, false, [&](auto format) {
      using Format = decltype(format);
      for (int index = 0; index < Count; ++index)
        values[index] = static_cast<float>(Format::widen(bits_as<typename Format::Stored>(word.values[index])));
    });
    for (int index = 0; index < Count; ++index) values[index] = computes ? values[index] * alpha : values[index];
    auto* target = real_place<Element, OutputBits>(anchor, to);
    with_common_format<output_bytes>(output_type, saturate, [&](auto format) {
      // No access is wider than 16 bytes.
      constexpr int width = Count * output_bytes <= 16 ? Count : 16 / output_bytes;
      for (int first = 0; first < Count; first += width) {
        Pack<OutputBits, width> result;
        for (int index = 0; index < width; ++index)
          result.values[index] = bits_as<OutputBits>(decltype(format)::narrow(values[first + index]));
        *reinterpret_cast<Pack<OutputBits, width>*>(target + first) = result;
      }
    });
  }
};

/// Calls `use` with the operation, and with the output that its kernel is to be given.
template <class Bits, class Use>
void with_common_conversion(const Scaling& scaling, const NotionalOutput& output, Use use) {
  const int64_t output_bytes = scaling.output_bytes(sizeof(Bits));
  if (output_bytes == 4) return use(CommonConvert<Bits, uint32_t>(scaling, output), output.start);
  if (output_bytes == 2) return use(CommonConvert<Bits, uint16_t>(scaling, output), output.start);
  if constexpr (sizeof(Bits) > 1) use(CommonConvert<Bits, uint8_t>(scaling, output), output.start);
}

}  // namespace axisflip::detail
