// Picks a kernel and its arguments from a model. It runs nothing, allocates nothing, and needs no GPU.
#pragma once

#include "problem.hpp"
#include "setting.hpp"
#include "tile.hpp"
#include "walk.hpp"

namespace axisflip::detail {

/// `halves` is for a problem that spans more elements than a direct kernel can count.
enum class KernelKind { none, copy, direct, tile, halves };

struct Schedule {
  KernelKind kind = KernelKind::none;
  int64_t element_bytes = 0, bytes = 0;
  /// The modelled time, as a multiple of a plain copy's.
  double cost = 1;
  union {
    DirectKernel direct;
    TileKernel tile;
  };
};

/// The problem as kernels get it: bits move in the widest units that the pointers allow.
Problem in_planned_units(const Problem& problem, const Setting& setting);

void plan_schedule(const Problem& problem, const Setting& setting, Schedule& schedule);

std::string describe(const Schedule& schedule);

}  // namespace axisflip::detail
