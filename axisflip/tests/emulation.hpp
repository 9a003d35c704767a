// Runs the real planner, and the kernels' own phases block by block on the CPU.
#pragma once

#include <algorithm>
#include <vector>

#include "move.hpp"
#include "queue.hpp"
#include "tile_phases.hpp"
#include "tile_search.hpp"

namespace axisflip::detail {

template <class Operation>
void emulate_block(const TileKernel& kernel, uint32_t block, const char* input, char* output,
                   const Operation& operation) {
  std::vector<Pack<uint64_t, 2>> shared(divide_up(kernel.shared_bytes, chunk_bytes), {{~0ULL, ~0ULL}});
  const auto phases = [&](uint32_t thread) {
    return TilePhases<Operation>(kernel, reinterpret_cast<char*>(shared.data()), thread);
  };
  bool exact = false;
  for (uint32_t thread = 0; thread < kernel.threads; ++thread) phases(thread).locate(block, input, output);
  for (uint32_t thread = 0; thread < kernel.threads; ++thread) exact |= phases(thread).list_input_rows(input);
  for (uint32_t thread = 0; thread < kernel.threads; ++thread) phases(thread).load(block, input, exact);
  for (uint32_t thread = 0; thread < kernel.threads; ++thread) phases(thread).store(operation.ready());
}

/// It is compiled once, as it holds every kernel with every operation.
void emulate(const Schedule& schedule, const Scaling& scaling, Tensors tensors);

/// Tests have small tensors, to which the planner would seldom give tiles, or what it gives a large one.
enum class Route { as_planned, as_if_large, tiles };
inline Route route_of(unsigned seed) {
  return std::array{Route::tiles, Route::as_planned, Route::tiles, Route::as_if_large, Route::tiles}[seed % 5];
}

inline Schedule plan_by(Route route, const Problem& given, const Scaling& scaling, Tensors tensors) {
  auto setting = setting_for(given, scaling, tensors);
  if (route == Route::as_if_large) setting.device.cache_bytes = 0;
  Schedule schedule;
  plan_schedule(given, setting, schedule);
  if (route != Route::tiles || schedule.kind != KernelKind::direct) return schedule;
  Schedule tiled{KernelKind::tile, schedule.element_bytes, schedule.bytes};
  if (!plan_tiles(in_planned_units(given, setting), setting, tiled.tile)) return schedule;
  // These change no result, and small tiles seldom get them.
  auto& tile = tiled.tile;
  if (tiled.element_bytes == 1) tile.byte_order.rows_apart = given.elements % 2 == 0;
  if (tiled.element_bytes == 1 && tile.swizzle_shift == no_swizzle) tile.byte_order.rotation = given.elements % 15 % 8;
  if (given.dense_input && given.elements % 3 == 0)
    tile.pace = {.first_waiting = 1, .wave = 4, .cycles_apart = 100, .ahead = 1};
  return tiled;
}

inline Schedule emulate(const Problem& problem, const Scaling& scaling, const char* from, char* to,
                        Route route = Route::as_planned) {
  const auto tensors = locate(problem, from, to, scaling.output_bytes(problem.element_bytes));
  const auto schedule = plan_by(route, problem, scaling, tensors);
  emulate(schedule, scaling, tensors);
  return schedule;
}

}  // namespace axisflip::detail
