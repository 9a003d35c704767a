// The inner loops that need no vector library.
#include <strings.h>

#include <algorithm>
#include <cstdlib>

#include "host/blend.hpp"
#include "host/convert.hpp"
#include "host/kernels.hpp"

namespace axisflip::detail::host {
namespace {

/// `move` copies a cell, and `Batch` of them are about a cache line.
template <int Batch, class Move>
void gather_with(const Strip& strip, Lookahead& lookahead, int64_t cell_bytes, Move move) {
  auto ahead = lookahead;
  const int64_t* const end = strip.column_inputs + strip.columns;
  for (int64_t row = 0; row < strip.rows; ++row) {
    const char* from = strip.input + strip.row_inputs[row];
    char* to = strip.buffer + row * strip.pitch;
    const int64_t* column = strip.column_inputs;
    for (; end - column >= Batch; column += Batch, to += Batch * cell_bytes) {
      ahead.fetch();
#pragma GCC unroll 16
      for (int at = 0; at < Batch; ++at) move(to + at * cell_bytes, from + column[at]);
    }
    for (; column < end; ++column, to += cell_bytes) move(to, from + *column);
  }
  lookahead = ahead;
}

/// For cells of `Bytes` to twice that: one move, or two that overlap.
template <int Bytes>
void gather_sized(const Strip& strip, Lookahead& ahead) {
  constexpr int batch = std::clamp<int>(line_bytes / Bytes, 1, 16);
  if (strip.cell_bytes == Bytes) {
    return gather_with<batch>(strip, ahead, Bytes, [](char* to, const char* from) { std::memcpy(to, from, Bytes); });
  }
  gather_with<batch>(strip, ahead, strip.cell_bytes, [last = strip.cell_bytes - Bytes](char* to, const char* from) {
    std::memcpy(to, from, Bytes);
    std::memcpy(to + last, from + last, Bytes);
  });
}

void blend_plainly(const Scaling& scaling, char* buffer, const char* output, int64_t bytes) {
  blend_inline(scaling, buffer, output, bytes);
}

void convert_plainly(const Scaling& scaling, const char* from, char* to, int64_t elements) {
  convert_inline(scaling, from, to, elements);
}

}  // namespace

void gather_cells(const Strip& strip, Lookahead& ahead) {
  constexpr std::array sized{gather_sized<1>,  gather_sized<2>,  gather_sized<4>, gather_sized<8>,
                             gather_sized<16>, gather_sized<32>, gather_sized<64>};
  const auto bytes = static_cast<std::size_t>(strip.cell_bytes);
  if (const std::size_t size = std::bit_width(bytes) - 1; size < sized.size()) return sized[size](strip, ahead);
  gather_with<1>(strip, ahead, strip.cell_bytes, [bytes](char* to, const char* from) { std::memcpy(to, from, bytes); });
}

void gather_rows(const Strip& strip, Lookahead&) {
  for (int64_t row = 0; row < strip.rows; ++row)
    std::memcpy(strip.buffer + row * strip.pitch, strip.input + strip.row_inputs[row], strip.row_bytes());
}

void settle(Tail& tail, const Line& line) {
  if (tail.waiting == 0) return;
  const auto filled = reinterpret_cast<uintptr_t>(tail.end) % line_bytes;
  std::memcpy(tail.end - tail.waiting, line.bytes + filled - tail.waiting, tail.waiting);
  tail.waiting = 0;
}

const Kernels* target(int place) {
  static constexpr Kernels plain{"plain", gather_cells, nullptr, nullptr, blend_plainly, convert_plainly};
#ifdef AXISFLIP_HIGHWAY
  for (const Kernels* kernels : vector_targets()) {
    if (kernels != nullptr && place-- == 0) return kernels;
  }
#endif
  return place == 0 ? &plain : nullptr;
}

const Kernels* chosen_target() {
  static const Kernels* const chosen = [] {
    const char* wanted = std::getenv("AXISFLIP_HOST_TARGET");
    for (int place = 0; wanted != nullptr && target(place) != nullptr; ++place) {
      if (strcasecmp(wanted, target(place)->name) == 0) return target(place);
    }
    return target(0);
  }();
  return chosen;
}

}  // namespace axisflip::detail::host
