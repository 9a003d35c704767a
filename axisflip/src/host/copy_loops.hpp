// The inner loops that only copy bytes. They are inlined into each target's kernels, where `Width` is its vectors'
// size.
#pragma once

#include <algorithm>
#include <cstring>

#include "host/kernels.hpp"
#include "portable.hpp"

namespace axisflip::detail::host {

/// From this size on, the C library's copy is faster: it need not read the lines that it overwrites. But where
/// those are prefetched, as on a Xeon, it is up to twice as slow.
constexpr int64_t memcpy_bytes = 4096;

/// g++ would split a memcpy of a fixed size into moves of 16 bytes, whatever the target.
template <int Width, int Bytes>
AXISFLIP_ALWAYS_INLINE void copy_fixed(const char* from, char* to) {
  if constexpr (Bytes <= 16) {
    std::memcpy(to, from, Bytes);
  } else {
    constexpr int part = std::min(Width, Bytes);
    // NOLINTNEXTLINE(modernize-use-using): g++ drops these attributes from a dependent alias
    typedef char Part __attribute__((vector_size(part), aligned(1), may_alias));
#pragma GCC unroll 4
    for (int at = 0; at < Bytes; at += part)
      *reinterpret_cast<Part*>(to + at) = *reinterpret_cast<const Part*>(from + at);
  }
}

/// For `Bytes` to twice that: two moves, which may overlap.
template <int Width, int Bytes>
AXISFLIP_ALWAYS_INLINE void copy_ends(const char* from, char* to, int64_t bytes) {
  copy_fixed<Width, Bytes>(from, to);
  copy_fixed<Width, Bytes>(from + bytes - Bytes, to + bytes - Bytes);
}

/// Any number of bytes. All stores but the first and the last fill one cache line.
template <int Width>
AXISFLIP_ALWAYS_INLINE void copy_run(const char* from, char* to, int64_t bytes, Lookahead& ahead, const Strip& strip) {
  if (bytes < line_bytes || (bytes >= memcpy_bytes && !strip.prefetches_target)) {
    ahead.fetch();
    std::memcpy(to, from, bytes);
    return;
  }
  ahead.fetch();
  strip.prefetch_after(to);
  copy_fixed<Width, line_bytes>(from, to);
  const int64_t last = bytes - line_bytes;
  for (int64_t at = line_bytes - static_cast<int64_t>(reinterpret_cast<uintptr_t>(to) % line_bytes); at < last;
       at += line_bytes) {
    ahead.fetch();
    strip.prefetch_after(to + at);
    copy_fixed<Width, line_bytes>(from + at, to + at);
  }
  ahead.fetch();
  strip.prefetch_after(to + last);
  copy_fixed<Width, line_bytes>(from + last, to + last);
}

/// Cells of exactly `Bytes`, or else of `Bytes` to twice that. A batch of them is about a cache line.
template <int Width, int Bytes, bool Exact>
AXISFLIP_ALWAYS_INLINE void gather_small_cells(const Strip& strip, Lookahead& ahead) {
  constexpr int batch = std::clamp<int>(line_bytes / Bytes / (Exact ? 1 : 2), 1, 8);
  const int64_t step = strip.target_step;
  const int64_t* const end = strip.column_inputs + strip.columns;
  const auto copy = [&](const char* from, char* to) __attribute__((always_inline)) {
    Exact ? copy_fixed<Width, Bytes>(from, to) : copy_ends<Width, Bytes>(from, to, strip.cell_bytes);
  };
  for (int64_t row = 0; row < strip.rows; ++row) {
    const char* from = strip.input + strip.row_inputs[row];
    char* to = strip.gathered_row(row);
    const int64_t* column = strip.column_inputs;
    for (; end - column >= batch; column += batch) {
      ahead.fetch();
      strip.prefetch_after(to);
#pragma GCC unroll 8
      for (int at = 0; at < batch; ++at, to += step) copy(from + column[at], to);
    }
    for (; column < end; ++column, to += step) copy(from + *column, to);
  }
}

template <int Width, int Bytes = 1>
AXISFLIP_ALWAYS_INLINE void gather_cells_from_size(const Strip& strip, Lookahead& ahead) {
  if constexpr (Bytes < line_bytes) {
    if (strip.cell_bytes >= 2 * Bytes) return gather_cells_from_size<Width, 2 * Bytes>(strip, ahead);
    if (Bytes == 1 || strip.cell_bytes == Bytes) return gather_small_cells<Width, Bytes, true>(strip, ahead);
    gather_small_cells<Width, Bytes, false>(strip, ahead);
  } else {
    if (strip.cell_bytes == Bytes) return gather_small_cells<Width, Bytes, true>(strip, ahead);
    for (int64_t row = 0; row < strip.rows; ++row) {
      const char* from = strip.input + strip.row_inputs[row];
      char* to = strip.gathered_row(row);
      for (int64_t column = 0; column < strip.columns; ++column, to += strip.target_step)
        copy_run<Width>(from + strip.column_inputs[column], to, strip.cell_bytes, ahead, strip);
    }
  }
}

// These three work on copies, which the compiler can keep in registers: a store of bytes might change the originals.

template <int Width>
AXISFLIP_ALWAYS_INLINE void gather_cells_inline(const Strip& given, Lookahead& lookahead) {
  const Strip strip = given;
  auto ahead = lookahead;
  gather_cells_from_size<Width>(strip, ahead);
  lookahead = ahead;
}

template <int Width>
AXISFLIP_ALWAYS_INLINE void gather_rows_inline(const Strip& given, Lookahead& lookahead) {
  const Strip strip = given;
  auto ahead = lookahead;
  for (int64_t row = 0; row < strip.rows; ++row) {
    const char* from = strip.input + strip.row_inputs[row];
    if (strip.target_step == strip.cell_bytes) {
      copy_run<Width>(from, strip.gathered_row(row), strip.row_bytes(), ahead, strip);
    } else {
      copy_strided(from, strip.cell_bytes, strip.gathered_row(row), strip.column_step, strip.columns, strip.cell_bytes);
    }
  }
  lookahead = ahead;
}

template <int Width>
AXISFLIP_ALWAYS_INLINE void write_inline(const Strip& given, Lookahead& lookahead) {
  const Strip strip = given;
  auto ahead = lookahead;
  strip.for_each_run([&](int64_t, const char* from, char* to, int64_t cells) __attribute__((always_inline)) {
    if (strip.column_step == strip.cell_bytes) {
      copy_run<Width>(from, to, cells * strip.cell_bytes, ahead, strip);
    } else {
      copy_strided(from, strip.cell_bytes, to, strip.column_step, cells, strip.cell_bytes);
    }
  });
  lookahead = ahead;
}

}  // namespace axisflip::detail::host
