#include "tile_grid.hpp"

#include <algorithm>
#include <cstdlib>

#include "traits.hpp"

namespace axisflip::detail {
namespace {

/// Blocks mostly go on in the output's order, as DRAM likes writes together more than reads. But while the input's run
/// is short and the shorter, they lengthen that: the blocks of DRAM at its ends would otherwise be read twice.
bool follows_input(const Axis& next_of_input, const Axis& next_of_output) {
  const int64_t input_run = std::abs(next_of_input.in);
  return input_run < 4096 && input_run <= std::abs(next_of_output.out);
}

/// Many short rows that share DRAM's blocks with other tiles lose by it. So does an H200, whose SMs have
/// more bytes to move than an H100's.
bool prefetching_pays(const Problem& problem, const TileShape& shape, const Device& device) {
  return problem.dense_input && (shape.input_rows <= 40 || shape.input_alignment >= 64) && !device.has_fast_memory();
}

/// The bulk copy engine spares the SM its loads' instructions, but cannot swizzle, and takes as long for a short row as
/// for a long one.
bool bulk_copies_pay(const TileSpace& space, const TileShape& shape, const TileKernel& kernel) {
  const int64_t shortest_row_bytes = space.problem.element_bytes == 1 ? 160 : 400;
  return kernel.swizzle_shift == no_swizzle && shape.input_run_bytes >= shortest_row_bytes;
}

}  // namespace

/// The first axis that a tile does not hold whole, on the output's side and then on the input's.
Splits find_splits(const TileSpace& space, const TileShape& shape) {
  const auto& axes = space.problem.axes;
  Splits splits{-1, -1};
  const auto partial = [&](int place) { return shape.step[place] < axes[place].extent; };
  for (int place = space.problem.rank - 1; place >= 0; --place) {
    if (partial(place)) splits[0] = place;
  }
  for (int index = space.problem.rank - 1; index >= 0; --index) {
    if (partial(space.by_input[index]) && space.by_input[index] != splits[0]) splits[1] = space.by_input[index];
  }
  // An axis of which a tile holds one index need not be among them.
  if (splits[1] >= 0 && shape.step[splits[1]] == 1) {
    int next = splits[0] + 1;
    while (next < space.problem.rank && !partial(next)) ++next;
    if (next == space.problem.rank || !follows_input(axes[splits[1]], axes[next])) splits[1] = -1;
  }
  if (splits[1] < 0 || shape.input_alignment >= dram_block_bytes ||
      (!shape.cut && shape.output_alignment < sector_bytes))
    return splits;
  // Unaligned neighbours along the input share DRAM's blocks, which must still be in L2 when the second one comes.
  constexpr int64_t kept_in_cache_bytes = 8 << 20;
  const auto tiles = [&](int place) { return divide_up(axes[place].extent, shape.step[place]); };
  if (tiles(splits[0]) > std::max(2 * tiles(splits[1]), kept_in_cache_bytes / shape.shared_bytes))
    std::swap(splits[0], splits[1]);
  return splits;
}

void describe_grid(const TileSpace& space, const TileShape& shape, const Strides& shared, const Splits& splits,
                   TileKernel& kernel) {
  const auto& problem = space.problem;
  kernel.row_axis_split = -1;
  for (int index = 0; index < 2; ++index) {
    const int place = splits[index];
    kernel.splits[index] = {Divisor::of(1), 1, 1, 0, 1, 0, 0};
    if (place < 0) continue;
    const auto& axis = problem.axes[place];
    kernel.splits[index] = {Divisor::of(divide_up(axis.extent, shape.step[place])),
                            shape.step[place],
                            shape.tile[place],
                            static_cast<int32_t>(shared[place]),
                            axis.extent,
                            space.input_stride(place),
                            space.output_stride(place)};
    if (place == shape.row_axis) kernel.row_axis_split = index;
  }
  kernel.outer_rank = 0;
  std::array<bool, max_axes> left{};
  for (int place = 0; place < problem.rank; ++place)
    left[place] = shape.tile[place] == 1 && place != splits[0] && place != splits[1];
  for (int in = 0, out = 0;;) {
    while (out < problem.rank && !left[out]) ++out;
    if (out == problem.rank) return;
    while (!left[space.by_input[in]]) ++in;
    const int place = follows_input(problem.axes[space.by_input[in]], problem.axes[out]) ? space.by_input[in] : out;
    left[place] = false;
    const auto& axis = problem.axes[place];
    kernel.outer[kernel.outer_rank++] = {Divisor::of(axis.extent), axis.in, axis.out};
  }
}

void pace_grid(const TileSpace& space, const TileShape& shape, const Device& device, TileKernel& kernel) {
  const int64_t wave = device.multiprocessors * resident_tiles(device, shape, kernel.threads, kernel.shared_bytes);
  const bool cached = device.caches(space.mean_bytes());
  kernel.bulk_rows = 0;
  if (!cached && bulk_copies_pay(space, shape, kernel))
    kernel.bulk_rows = divide_up(shape.input_rows, kernel.threads / warp_threads);
  kernel.pace = {.hint = cache_hint_for(space.mean_bytes(), device)};
  if (shape.blocks < 2 * wave) return;
  const double tile_bytes = static_cast<double>(space.problem.bytes()) / static_cast<double>(shape.blocks);
  const double mean_bytes = static_cast<double>(space.mean_bytes()) / static_cast<double>(shape.blocks);
  const double reading_cycles = mean_bytes / device.copy_bytes_per_second * device.cycles_per_second;
  kernel.pace = {.hint = kernel.pace.hint,
                 .first_waiting = static_cast<uint32_t>(device.multiprocessors),
                 .wave = static_cast<uint32_t>(wave),
                 .cycles_apart = static_cast<uint32_t>(1.25 * reading_cycles)};
  // That is 2.4 MB on an H100, where three times as much makes it slower.
  if (prefetching_pays(space.problem, shape, device))
    kernel.pace.ahead = static_cast<uint32_t>(static_cast<double>(device.cache_bytes) / 22 / tile_bytes);
}

}  // namespace axisflip::detail
