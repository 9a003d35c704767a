#include "tile_layout.hpp"

#include <algorithm>

#include "tile_banks.hpp"
#include "tile_grid.hpp"

namespace axisflip::detail {
namespace {

/// Gives every axis its stride in shared memory, and returns the bytes of data. Rows are stacked in the output's order,
/// so that the lanes of a gather differ in neighbouring address bits, which the swizzle can then spread.
int64_t place_axes(const TileSpace& space, const TileShape& shape, const Spacing& spacing, Strides& shared) {
  const auto& problem = space.problem;
  std::fill_n(shared.begin(), problem.rank, 0);
  for (int index = 0; index < shape.input_row_axes; ++index)
    shared[space.by_input[index]] = problem.axes[space.by_input[index]].in;
  // No two rows may share a chunk.
  const int64_t slack = chunk_bytes - std::min<int64_t>(shape.input_alignment, chunk_bytes);
  int64_t filled = shape.input_run_bytes + slack + spacing.padding;
  if (space.merged_output.rank > 0) {
    // Each row has its own lead, which the column table holds.
    shared[0] = shape.chunks_per_row * chunk_bytes + spacing.padding;
    return round_up(shared[0] * shape.tile[0] + skew_of(shape.tile[0] - 1, space.skew_shift()), 128);
  }
  for (int place = 0; place < problem.rank; ++place) {
    if (shape.tile[place] == 1 || shared[place] != 0) continue;
    shared[place] = filled + ((problem.axes[place].in - filled) & (spacing.congruence - 1));
    filled = shared[place] * shape.tile[place];
  }
  return round_up(filled + slack + spacing.congruence - chunk_bytes, 128);
}

void describe_rows(const TileSpace& space, const TileShape& shape, const Strides& shared, const Splits& splits,
                   TileKernel& kernel) {
  const auto& axes = space.problem.axes;
  for (auto* list : {&kernel.input_rows, &kernel.output_rows, &kernel.columns}) {
    list->rank = 0;
    list->volume = 1;
  }
  kernel.split_row[0] = kernel.split_row[1] = -1;
  for (int index = 0; index < space.problem.rank; ++index) {
    const int place = space.by_input[index];
    if (shape.tile[place] == 1) continue;
    if (index >= shape.input_row_axes)
      append(kernel.input_rows, shape.tile[place], shared[place], space.input_stride(place));
    if (place <= shape.row_axis) continue;
    if (place == splits[0] || place == splits[1])
      kernel.split_row[place == splits[0] ? 0 : 1] = kernel.output_rows.rank;
    append(kernel.output_rows, shape.tile[place], shared[place], space.output_stride(place));
  }
  kernel.output_rows.volume = shape.output_rows;
  for (int place = 0; place < shape.row_axis;) {
    // Axes that follow each other in shared memory too become one, which spares each column a division.
    const int64_t stride = shared[place];
    int64_t extent = 1;
    while (place < shape.row_axis && shared[place] == stride * extent) extent *= axes[place++].extent;
    append(kernel.columns, extent, stride, 0);
  }
  kernel.row_axis_shared = static_cast<int32_t>(shared[shape.row_axis]);
}

/// Each thread takes `bytes` at a time. Rows are cut into more pieces where that leaves fewer threads idle.
Sweep share_rows(int64_t threads, int64_t rows, int64_t row_bytes, int64_t bytes, uint32_t row_shift) {
  constexpr int64_t shortest_piece = 128;
  const int64_t room = threads * bytes >> row_shift;
  const int64_t fewest = divide_up(row_bytes, room);
  Sweep best{};
  int64_t least_work = INT64_MAX;
  for (int64_t pieces = fewest; pieces < fewest + 4; ++pieces) {
    const int64_t piece = pieces == 1 ? row_bytes : round_up(divide_up(row_bytes, pieces), sector_bytes);
    if (pieces > fewest && piece < shortest_piece) break;
    const int64_t at_once = room / piece << row_shift;
    // In halves of a turn of the loop. Starting a piece costs about one.
    const int64_t work = divide_up(row_bytes, piece) * (2 * divide_up(rows, at_once) + 1);
    if (work >= least_work) continue;
    least_work = work;
    best = {SmallDivisor::of(piece), static_cast<uint32_t>(at_once), static_cast<uint32_t>(row_bytes)};
  }
  return best;
}

/// Gives the kernel the banking with the fewest conflicts, and returns its spacing. Empty where none fits.
std::optional<Spacing> spread_over_banks(const TileSpace& space, const TileShape& shape, const Splits& splits,
                                         int64_t most_bytes, TileKernel& kernel) {
  const int64_t word_bytes = space.word_bytes();
  const auto take_order = [&](const ByteOrder& order) {
    kernel.byte_order = order;
    kernel.stores =
        share_rows(shape.threads, shape.output_rows, shape.words_per_row * word_bytes, word_bytes, order.row_shift);
  };
  const auto bankings = bankings_for(space, shape);
  BankTrial trial(space);
  int fewest = INT16_MAX;
  const Banking* best = nullptr;
  const Banking* last = nullptr;
  for (size_t tried = 0; tried < bankings.size() && fewest > trial.enough(tried); ++tried) {
    const Banking& banking = bankings[tried];
    if (shape.output_rows >> banking.order.row_shift == 0) continue;
    if (space.merged_output.rank > 0 && banking.swizzle_shift != no_swizzle) continue;
    if (last == nullptr || last->spacing != banking.spacing) {
      Strides shared;
      if (place_axes(space, shape, banking.spacing, shared) > most_bytes) continue;
      describe_rows(space, shape, shared, splits, kernel);
      trial.take_strides(kernel, shape.words_per_row * word_bytes);
    }
    if (last == nullptr || last->order != banking.order) {
      take_order(banking.order);
      trial.take_order();
    }
    last = &banking;
    kernel.swizzle_shift = banking.swizzle_shift;
    if (const int passes = trial.count_passes(kernel, fewest); passes < fewest) {
      fewest = passes;
      best = &banking;
    }
  }
  if (best == nullptr || (shape.store == TileStore::patches && fewest > trial.most_for_patches())) return std::nullopt;
  take_order(best->order);
  kernel.swizzle_shift = best->swizzle_shift;
  return best->spacing;
}

PatchGrid describe_patches(const TileShape& shape) {
  if (shape.store != TileStore::patches) return {};
  return {.items = static_cast<uint32_t>(shape.patch_items()),
          .segment_columns = static_cast<uint32_t>(shape.segment_columns),
          .stretch = static_cast<uint32_t>(shape.stretch),
          .segments = Divisor::of(shape.segments),
          .groups = Divisor::of(divide_up(shape.stretch, PatchGrid::side))};
}

}  // namespace

bool lay_out_tile(const TileSpace& space, const TileShape& shape, const Device& device, TileKernel& kernel) {
  const auto& problem = space.problem;
  kernel.blocks = shape.blocks;
  kernel.threads = shape.threads;
  kernel.run_bytes = static_cast<int32_t>(shape.input_run_bytes);
  kernel.loads = share_rows(shape.threads, shape.input_rows, shape.chunks_per_row * chunk_bytes, chunk_bytes, 0);
  kernel.dense_input = problem.dense_input;
  kernel.gapped_output = space.gapped_output;
  kernel.input_begin = problem.input.begin;
  kernel.input_end = problem.input.end;
  kernel.row_length = static_cast<int32_t>(shape.row_length);
  kernel.row_axis_extent = shape.tile[shape.row_axis];
  kernel.row_axis_out = problem.axes[shape.row_axis].out;
  kernel.cut = shape.cut;
  kernel.ragged = shape.ragged;
  kernel.store = shape.store;
  kernel.copies_table = shape.ragged && shape.store == TileStore::gather;
  kernel.patches = describe_patches(shape);
  kernel.skew_shift = space.skew_shift();
  kernel.merged_output = space.merged_output;
  kernel.merged_input = space.merged_input;
  kernel.table_columns = static_cast<int32_t>(shape.table_columns);

  const auto splits = find_splits(space, shape);
  const int64_t table_bytes = shape.shared_bytes - shape.input_rows * shape.chunks_per_row * chunk_bytes;
  const auto spacing = spread_over_banks(space, shape, splits, max_shared_bytes - table_bytes, kernel);
  if (!spacing) return false;
  kernel.congruence = spacing->congruence;
  kernel.pair_swizzle = kernel.swizzle_shift == no_swizzle ? 0 : swizzle_bits * 0x10001;

  Strides shared;
  kernel.input_rows_at = place_axes(space, shape, *spacing, shared);
  kernel.output_rows_at = kernel.input_rows_at + shape.input_rows * sizeof(InputRow) + 2 * sizeof(TilePlace);
  kernel.columns_at = kernel.output_rows_at + shape.output_rows * sizeof(OutputRow);
  kernel.shared_bytes = kernel.input_rows_at + table_bytes;
  describe_rows(space, shape, shared, splits, kernel);
  describe_grid(space, shape, shared, splits, kernel);
  pace_grid(space, shape, device, kernel);
  return true;
}

}  // namespace axisflip::detail
