#pragma once

#include "tile.hpp"
#include "tile_shape.hpp"

namespace axisflip::detail {

/// Lays a tile out in shared memory, with the padding and swizzle that give the fewest bank conflicts, and writes the
/// kernel's arguments. False where the tile does not fit.
bool lay_out_tile(const TileSpace& space, const TileShape& shape, TileKernel& kernel);

}  // namespace axisflip::detail
