// The candidate tiles of a problem, and the one that the model likes best.
#pragma once

#include <functional>

#include "cost_model.hpp"

namespace axisflip::detail {

/// What is asked of a tile: where it is cut from, and how far it reaches on each side.
struct Candidate {
  const TileSpace& space;
  Reach input, output;
};

/// Visits those of up to `most` bytes. `thorough` also takes short runs and small tiles, which seldom win.
void for_each_candidate(const TileSpace& space, int64_t most, bool thorough,
                        const std::function<void(const Candidate&)>& visit);

constexpr int64_t largest_tile_bytes(int64_t element_bytes) { return is_narrow(element_bytes) ? 54 << 10 : 36 << 10; }

/// Returns the modelled cost. It is empty where a side has no contiguous axis, or no tile fits.
std::optional<double> plan_tiles(const Problem& problem, const Setting& setting, TileKernel& kernel);

}  // namespace axisflip::detail
