#pragma once

#include "tile_shape.hpp"

namespace axisflip::detail {

/// The time of a large transposition with this tile, as a multiple of a plain copy's. Also picks the tile's threads.
/// It gives up, with infinity, on a tile that cannot cost less than `to_beat`.
double weigh_tile(const TileSpace& space, TileShape& shape, double to_beat);

/// From that multiple to seconds, for a tensor of any size.
double predict_seconds(double cost, int64_t bytes, double copy_bytes_per_second);

}  // namespace axisflip::detail
