// The kernel that transposes square matrices where they lie. A block loads a tile and its mirror image into shared
// memory, and stores each in the other's place.
#pragma once

#include <optional>

#include "portable.hpp"
#include "problem.hpp"

namespace axisflip::detail {

constexpr uint32_t exchange_threads = 512;

AXISFLIP_INLINE constexpr int exchange_side(int64_t element_bytes) { return element_bytes <= 4 ? 64 : 32; }

struct ExchangeKernel {
  uint32_t blocks;
  /// A tile's partners are the next `partners` tiles of its row, from the diagonal on and round the matrix's end.
  Divisor partners, tiles;
  int64_t extent, row_bytes, matrix_bytes, element_bytes;
};

/// Empty unless the problem maps a tensor onto itself by transposing square matrices with contiguous rows.
std::optional<ExchangeKernel> plan_exchange(const Problem& problem, const void* data);

/// The same work by one thread of the host.
void exchange_on_host(const ExchangeKernel& kernel, char* data);

template <class Element>
class ExchangePhases {
  static constexpr int size = sizeof(Element), side = exchange_side(size), step = exchange_threads / side;

 public:
  /// The padding spreads a column over the banks.
  using Shared = Element[2][side][side + (size < 4 ? 4 / size : 1)];

  AXISFLIP_INLINE ExchangePhases(const ExchangeKernel& kernel, char* data, uint32_t block, uint32_t thread)
      : kernel_(kernel), row_(thread / side), column_(thread % side) {
    const uint32_t tiles = kernel.tiles.value;
    const uint32_t distance = kernel.partners.take(block);
    const uint32_t tile = kernel.tiles.take(block);
    // With an even number of tiles, two that are half a row apart would meet twice.
    halves_ = 2 * distance == tiles && tile >= distance ? 0 : 2;
    if (distance == 0) halves_ = 1;
    starts_[0] = int64_t{tile} * side;
    starts_[1] = int64_t{tile + distance - (tile + distance < tiles ? 0 : tiles)} * side;
    matrix_ = data + block * kernel.matrix_bytes;
  }

  AXISFLIP_INLINE void load(Shared& shared) const {
    Element held[2][side / step]{};
    each([&](int half, int turn, Element& element) { held[half][turn] = element; });
    for (int half = 0; half < 2; ++half) {
      for (int turn = 0; turn < side / step; ++turn) shared[half][row_ + turn * step][column_] = held[half][turn];
    }
  }

  /// After a barrier.
  AXISFLIP_INLINE void store(const Shared& shared) const {
    each([&](int half, int turn, Element& element) {
      element = shared[halves_ - 1 - half][column_][row_ + turn * step];
    });
  }

 private:
  template <class Visit>
  AXISFLIP_INLINE void each(Visit visit) const {
    AXISFLIP_UNROLL(2)
    for (int half = 0; half < 2; ++half) {
      const int64_t row = starts_[half] + row_, column = starts_[1 - half] + column_;
      if (half >= halves_ || column >= kernel_.extent) continue;
      const auto rows = static_cast<int32_t>(smaller<int64_t>(kernel_.extent - row, side));
      char* first = matrix_ + row * kernel_.row_bytes + column * size;
      AXISFLIP_UNROLL(8)
      for (int turn = 0; turn < side / step; ++turn) {
        if (turn * step < rows) visit(half, turn, *reinterpret_cast<Element*>(first + turn * step * kernel_.row_bytes));
      }
    }
  }

  const ExchangeKernel& kernel_;
  uint32_t row_, column_;
  int halves_;
  int64_t starts_[2];
  char* matrix_;
};

}  // namespace axisflip::detail
