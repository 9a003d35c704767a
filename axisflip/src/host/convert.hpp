// Conversion, in loops that the compiler vectorises for the caller's target. Values are widened into a
// small array and narrowed from there, so that each type has a loop, and not each pair of types.
#pragma once

#include <algorithm>

#include "formats.hpp"
#include "scaling.hpp"

namespace axisflip::detail::host {

template <class Real, bool Adds>
struct Widen {
  const char* __restrict from;
  Real* __restrict values;
  int64_t count;
  Real factor;

  template <class Format>
  AXISFLIP_ALWAYS_INLINE void operator()(Format) const {
    if constexpr (passes_through<Format, Real>) {
      for (int64_t at = 0; at < count; ++at) {
        typename Format::Stored stored;
        std::memcpy(&stored, from + at * sizeof(stored), sizeof(stored));
        const auto value = static_cast<Real>(Format::widen(stored));
        values[at] = Adds ? values[at] + factor * value : value;
      }
    }
  }
};

template <class Real>
struct Narrow {
  const Real* __restrict values;
  char* __restrict to;
  int64_t count;

  template <class Format>
  AXISFLIP_ALWAYS_INLINE void operator()(Format) const {
    if constexpr (passes_through<Format, Real>) {
      for (int64_t at = 0; at < count; ++at) {
        const auto stored = Format::narrow(values[at]);
        std::memcpy(to + at * sizeof(stored), &stored, sizeof(stored));
      }
    }
  }
};

template <class Real>
AXISFLIP_ALWAYS_INLINE void convert_through(const Scaling& scaling, const char* from, char* to, int64_t elements) {
  constexpr int64_t most = 1024;
  alignas(64) Real values[most];
  for (int64_t done = 0; done < elements; done += most) {
    const int64_t count = std::min(most, elements - done);
    char* const target = to + done * type_facts[scaling.output_type].bytes;
    with_format(scaling.type, false, Widen<Real, false>{from + done * type_facts[scaling.type].bytes, values, count});
    if constexpr (std::is_floating_point_v<Real>) {
      if (const auto alpha = static_cast<Real>(scaling.alpha.real); alpha != 1) {
        for (int64_t at = 0; at < count; ++at) values[at] *= alpha;
      }
      if (scaling.reads_output())
        with_format(scaling.output_type, false,
                    Widen<Real, true>{target, values, count, static_cast<Real>(scaling.beta.real)});
    }
    with_format(scaling.output_type, scaling.saturate, Narrow<Real>{values, target, count});
  }
}

AXISFLIP_ALWAYS_INLINE void convert_inline(const Scaling& scaling, const char* from, char* to, int64_t elements) {
  if (scaling.in_integers()) return convert_through<int64_t>(scaling, from, to, elements);
  if (scaling.in_doubles()) return convert_through<double>(scaling, from, to, elements);
  convert_through<float>(scaling, from, to, elements);
}

}  // namespace axisflip::detail::host
