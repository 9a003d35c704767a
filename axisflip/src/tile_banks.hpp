// The ways to spread a tile's gathers over the banks of shared memory, and a simulation that tells them apart.
#pragma once

#include <array>
#include <span>

#include "tile_shape.hpp"

namespace axisflip::detail {

/// How the input's rows are spaced in shared memory.
struct Spacing {
  /// Bytes added to each row.
  int64_t padding;
  /// As in TileKernel.
  int64_t congruence = chunk_bytes;

  bool operator==(const Spacing&) const = default;
};

struct Banking {
  Spacing spacing;
  uint32_t swizzle_shift;
  ByteOrder order{};
};

/// In the order in which to try them.
std::span<const Banking> bankings_for(const TileSpace& space, const TileShape& shape);

/// Counts the passes that a few warps need, each to gather one element of its words.
class BankTrial {
 public:
  explicit BankTrial(const TileSpace& space);

  /// Fewer passes than this gain too little to search on for, after `tried` bankings.
  int enough(size_t tried) const;
  /// With more passes than this, patches are no faster than a gather.
  int most_for_patches() const { return 5 * samples_; }

  /// Call these when the kernel's strides in shared memory have changed, and when its byte order has.
  void take_strides(const TileKernel& kernel, int64_t row_bytes);
  void take_order() { gathered_ = 0; }

  /// Gives up, with `to_beat`, once the kernel is unlikely to need fewer.
  int count_passes(const TileKernel& kernel, int to_beat);

 private:
  using Addresses = std::array<uint32_t, 32>;
  /// Where a warp gathers in one step of its words.
  Addresses gather_of(const TileKernel& kernel, uint32_t first_thread, uint32_t step) const;

  uint32_t element_bytes_, output_bytes_, per_word_;
  int samples_, gathered_ = 0;
  std::array<Addresses, 4> addresses_;
  /// Where each column lies in shared memory, as far as the warps of the trial reach.
  std::array<uint16_t, 8 * 256 + sector_bytes> columns_;
};

}  // namespace axisflip::detail
