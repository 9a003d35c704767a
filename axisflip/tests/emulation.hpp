// Runs the real planner, and the kernels' own phases block by block on the CPU.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "direct.hpp"
#include "queue.hpp"
#include "square.hpp"
#include "tile_layout.hpp"
#include "tile_phases.hpp"
#include "tile_search.hpp"

namespace axisflip::detail {

template <class Operation>
void emulate_block(const TileKernel& kernel, uint32_t block, const char* input, char* output,
                   const Operation& operation) {
  std::vector<Pack<uint64_t, 2>> shared(divide_up(kernel.shared_bytes, chunk_bytes), {{~0ULL, ~0ULL}});
  const auto memory = [&](uint32_t thread) {
    return TileMemory{kernel, reinterpret_cast<char*>(shared.data()), thread};
  };
  const auto loading = [&](uint32_t thread) { return TileLoad<Operation>(memory(thread)); };
  bool exact = false;
  for (uint32_t thread = 0; thread < kernel.threads; ++thread) loading(thread).locate(block, input, output);
  for (uint32_t thread = 0; thread < kernel.threads; ++thread) exact |= loading(thread).list_input_rows(input);
  for (uint32_t thread = 0; thread < kernel.threads; ++thread)
    loading(thread).load(block, input, exact, operation.reads_output);
  with_store<Operation>(kernel, [&](auto store) {
    for (uint32_t thread = 0; thread < kernel.threads; ++thread)
      store_tile<decltype(store)::value>(memory(thread), operation.ready());
  });
}

template <class Operation>
void emulate_squares(const DirectKernel& kernel, const Operation& operation, Tensors tensors) {
  const uint32_t bytes = square_shared_bytes(kernel.walk, sizeof(typename Operation::Element));
  for (uint32_t block = 0; block < kernel.walk.blocks; ++block) {
    std::vector<uint64_t> shared(bytes / sizeof(uint64_t), ~0ULL);
    std::vector<Square<Operation>> threads;
    threads.reserve(kernel.walk.threads);
    for (uint32_t thread = 0; thread < kernel.walk.threads; ++thread)
      threads.emplace_back(kernel, tensors.input, tensors.output, reinterpret_cast<char*>(shared.data()), block,
                           thread);
    for (auto& thread : threads) thread.load(operation);
    for (const auto& thread : threads) thread.store(operation);
  }
}

/// What launch_with does on a GPU.
template <class Operation>
void emulate_with(const Schedule& schedule, const Operation& operation, Tensors tensors) {
  for (uint32_t block = 0; schedule.kind == KernelKind::tile && block < schedule.tile.blocks; ++block)
    emulate_block(schedule.tile, block, tensors.input, tensors.output, operation);
  if (schedule.kind != KernelKind::direct) return;
  const auto& direct = schedule.direct;
  if constexpr (sizeof(typename Operation::Element) <= 8) {
    if (direct.kind == Direct::squares) return emulate_squares(direct, operation, tensors);
  }
  with_body<Operation>(direct, [&](auto body) {
    const typename decltype(body)::type kernel(direct, tensors.input, tensors.output);
    for (uint32_t block = 0; block < direct.walk.blocks; ++block) {
      for (uint32_t thread = 0; thread < direct.walk.threads; ++thread) kernel.run(block, thread, operation);
    }
  });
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
  if (tile.swizzle_shift == no_swizzle && given.elements % 7 < 4)
    tile.bulk_rows = divide_up(tile.input_rows.volume, tile.threads / warp_threads);
  tile.gapped_output = given.elements % 5 == 0;
  if (given.dense_input && given.elements % 3 == 0)
    tile.pace = {.hint = CacheHint::evict_last, .first_waiting = 1, .wave = 4, .cycles_apart = 100, .ahead = 1};
  return tiled;
}

/// Any of a problem's candidate tiles that are stored as patches, and not only the one that the model would choose.
inline std::optional<Schedule> plan_any_patches(const Problem& given, Tensors tensors, unsigned seed) {
  const auto setting = setting_for(given, {}, tensors);
  const auto box = box_space(in_planned_units(given, setting), setting);
  if (box.input_run_axes == 0 || box.output_run_axes == 0) return std::nullopt;
  const auto merged = merged_space(box);
  const TileSpace& space = merged && seed % 2 == 0 ? *merged : box;
  std::vector<TileShape> shapes;
  for_each_candidate(space, largest_tile_bytes(1), Effort::thorough, [&](const Candidate& candidate) {
    const auto shape = shape_tile(space, candidate.input, candidate.output, candidate.store);
    if (shape && shape->store == TileStore::patches) shapes.push_back(*shape);
  });
  if (shapes.empty()) return std::nullopt;
  std::mt19937 random(seed);
  auto& shape = shapes[random() % shapes.size()];
  shape.threads = thread_choices[random() % thread_choices.size()];
  Schedule schedule{KernelKind::tile, 1, given.bytes()};
  if (!lay_out_tile(space, shape, {.cache_bytes = seed % 3 == 0 ? 0 : Device().cache_bytes}, schedule.tile))
    return std::nullopt;
  return schedule;
}

inline Schedule emulate(const Problem& problem, const Scaling& scaling, const char* from, char* to,
                        Route route = Route::as_planned) {
  const auto tensors = locate(problem, from, to, scaling.output_bytes(problem.element_bytes));
  const auto schedule = plan_by(route, problem, scaling, tensors);
  emulate(schedule, scaling, tensors);
  return schedule;
}

}  // namespace axisflip::detail
