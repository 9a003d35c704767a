// Picks a kernel and its arguments from a model. It runs nothing, allocates nothing, and needs no GPU.
#pragma once

#include "strided.hpp"
#include "tile_layout.hpp"

namespace axisflip::detail {

enum class KernelKind { none, copy, strided, tile };

struct Schedule {
  KernelKind kind = KernelKind::none;
  int64_t element_bytes = 0, bytes = 0;
  /// The modelled time, as a multiple of a plain copy's.
  double cost = 1;
  union {
    StridedKernel strided;
    TileKernel tile;
  };
};

/// `moves_bits` lets it split and join elements.
void plan_schedule(const Problem& problem, Alignment pointers, bool moves_bits, Schedule& schedule);

std::string describe(const Schedule& schedule);

}  // namespace axisflip::detail
