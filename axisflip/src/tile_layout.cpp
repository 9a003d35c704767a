#include "tile_layout.hpp"

#include <algorithm>
#include <utility>

namespace axisflip::detail {
namespace {

using Strides = std::array<int64_t, max_axes>;
constexpr int warp = 32;

/// Gives every axis its stride in shared memory, and returns the bytes of data. Rows are stacked in the output's order,
/// so that the lanes of a gather differ in neighbouring address bits, which the swizzle can then spread.
int64_t place_axes(const TileSpace& space, const TileShape& shape, int64_t padding, Strides& shared) {
  const auto& problem = space.problem;
  std::fill_n(shared.begin(), problem.rank, 0);
  for (int index = 0; index < shape.input_row_axes; ++index)
    shared[space.by_input[index]] = problem.axes[space.by_input[index]].in;
  // No two rows may share a chunk.
  const int64_t slack = chunk_bytes - std::min<int64_t>(shape.input_alignment, chunk_bytes);
  int64_t filled = shape.input_run_bytes + slack + padding;
  if (space.merged_output.rank > 0) {
    // Each row has its own lead, which the column table holds.
    shared[0] = shape.chunks_per_row * chunk_bytes + padding;
    return round_up(shared[0] * shape.tile[0], 128);
  }
  for (int place = 0; place < problem.rank; ++place) {
    if (shape.tile[place] == 1 || shared[place] != 0) continue;
    shared[place] = filled + ((problem.axes[place].in - filled) & (chunk_bytes - 1));
    filled = shared[place] * shape.tile[place];
  }
  return round_up(filled + slack, 128);
}

void describe_rows(const TileSpace& space, const TileShape& shape, const Strides& shared,
                   const std::array<int, 2>& splits, TileKernel& kernel) {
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
  for (int place = 0; place < shape.row_axis; ++place) append(kernel.columns, axes[place].extent, shared[place], 0);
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

/// Where a warp gathers one element of its words.
std::array<uint32_t, warp> gather_of(const TileKernel& kernel, const Sweep& sweep, uint32_t element_bytes,
                                     uint32_t row_shift, uint32_t first_thread, uint32_t element) {
  std::array<uint32_t, warp> addresses{};
  uint32_t last_row = UINT32_MAX;
  uint32_t row_start = 0;
  uint32_t skipped = 0;
  for (uint32_t lane = 0; lane < warp; ++lane) {
    const auto [row, offset] =
        sweep_start(sweep, first_thread + lane, word_elements(element_bytes) * element_bytes, row_shift);
    if (std::exchange(last_row, row) != row) {
      row_start = shared_offset(kernel.output_rows, row, kernel.row_length * kernel.row_axis_shared);
      // A row that is cut starts at the next sector, and another is counted from its own.
      const auto start = global_offset(kernel.output_rows, row) + global_offset(kernel.merged_input, row);
      skipped = (-start & (sector_bytes - 1)) - (kernel.cut || start % sector_bytes == 0 ? 0 : sector_bytes);
    }
    const uint32_t column =
        (std::max(0, static_cast<int32_t>(offset + skipped)) >> std::countr_zero(element_bytes)) + element;
    addresses[lane] = row_start + shared_offset(kernel.columns, column, kernel.row_axis_shared) +
                      (global_offset(kernel.merged_output, column) & (chunk_bytes - 1));
  }
  return addresses;
}

/// A pass serves one word from each bank, to at most 128 bytes' worth of lanes. It stops counting at `to_beat`.
int count_passes(const std::array<uint32_t, warp>& addresses, uint32_t element_bytes, uint32_t shift, int to_beat) {
  const uint32_t width_bits = std::countr_zero(std::max(element_bytes, 4U));
  const uint32_t lanes = 128U >> width_bits;
  int passes = 0;
  for (uint32_t first = 0; first < warp; first += lanes) {
    // For each bank, a bit for each line that is asked of it. Lines that hash alike only make the count a little low.
    std::array<uint64_t, warp> lines{};
    std::array<int, warp> counts{};
    int worst = 0;
    for (uint32_t lane = first; lane < first + lanes; ++lane) {
      const uint32_t bank = (swizzled(addresses[lane], shift) % 128) >> width_bits;
      const uint64_t line = uint64_t{1} << ((addresses[lane] / 128 * 0x9e3779b9U) >> 26U);
      counts[bank] += (lines[bank] & line) == 0 ? 1 : 0;
      lines[bank] |= line;
      worst = std::max(worst, counts[bank]);
      if (passes + worst >= to_beat) return to_beat;
    }
    passes += worst;
  }
  return passes;
}

/// Sets the swizzle and the row shift with the fewest bank conflicts, and returns their padding. Empty where none fits.
std::optional<int64_t> spread_over_banks(const TileSpace& space, const TileShape& shape,
                                         const std::array<int, 2>& splits, int64_t most_bytes, TileKernel& kernel) {
  const int64_t size = space.problem.element_bytes;
  const int64_t word_bytes = word_elements(size) * size;
  // Passes are counted for two warps together. Two each, or two for each 128 bytes, are hidden behind the memory's
  // time. Bytes gain by fewer, but only a worse count is worth the planning time of another padding.
  const int enough = size == 1 ? 3 : static_cast<int>(std::max<int64_t>(4, size));
  const int enough_unpadded = size == 1 ? 5 : enough;
  int fewest = INT32_MAX;
  std::optional<int64_t> best_padding;
  Strides shared;
  const uint32_t most_row_shift = size == 1 && shape.output_rows >= 4 ? 2 : 0;
  for (int64_t padding = 0; padding <= 2 * chunk_bytes && fewest > enough_unpadded; padding += chunk_bytes) {
    if (place_axes(space, shape, padding, shared) > most_bytes) break;
    describe_rows(space, shape, shared, splits, kernel);
    for (uint32_t row_shift = 0; row_shift <= most_row_shift && fewest > enough; row_shift += 2) {
      const auto sweep =
          share_rows(shape.threads, shape.output_rows, shape.words_per_row * word_bytes, word_bytes, row_shift);
      const auto first = gather_of(kernel, sweep, size, row_shift, 0, 0);
      // A narrow element's conflicts differ from warp to warp.
      const auto second =
          size > 2 ? first : gather_of(kernel, sweep, size, row_shift, 3 * warp, word_elements(size) - 1);
      for (const uint32_t shift : {no_swizzle, 3U, 4U, 5U, 6U, 7U, 8U}) {
        if (fewest <= enough) break;
        int passes = count_passes(first, size, shift, fewest - 1);
        passes += size > 2 ? passes : count_passes(second, size, shift, fewest - passes);
        if (passes >= fewest) continue;
        fewest = passes;
        best_padding = padding;
        kernel.swizzle_shift = shift;
        kernel.row_shift = row_shift;
        kernel.stores = sweep;
      }
    }
  }
  return best_padding;
}

/// The first axis that a tile does not hold whole, on the output's side and then on the input's; -1 for none.
/// Consecutive blocks follow the first, and that is mostly the output's: DRAM likes writes together more than reads.
std::array<int, 2> find_splits(const TileSpace& space, const TileShape& shape) {
  std::array splits{-1, -1};
  const auto partial = [&](int place) { return shape.step[place] < space.problem.axes[place].extent; };
  for (int place = space.problem.rank - 1; place >= 0; --place) {
    if (partial(place)) splits[0] = place;
  }
  for (int index = space.problem.rank - 1; index >= 0; --index) {
    if (partial(space.by_input[index]) && space.by_input[index] != splits[0]) splits[1] = space.by_input[index];
  }
  if (splits[1] < 0 || shape.input_alignment == widest_alignment ||
      (!shape.cut && shape.output_alignment < sector_bytes))
    return splits;
  // Unaligned neighbours along the input share DRAM's blocks, which must still be in L2 when the second one comes.
  constexpr int64_t kept_in_cache_bytes = 8 << 20;
  const auto tiles = [&](int place) { return divide_up(space.problem.axes[place].extent, shape.step[place]); };
  if (tiles(splits[0]) > std::max(2 * tiles(splits[1]), kept_in_cache_bytes / shape.shared_bytes))
    std::swap(splits[0], splits[1]);
  return splits;
}

void describe_grid(const TileSpace& space, const TileShape& shape, const Strides& shared,
                   const std::array<int, 2>& splits, TileKernel& kernel) {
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
  for (int place = 0; place < problem.rank; ++place) {
    if (shape.tile[place] > 1 || place == splits[0] || place == splits[1]) continue;
    const auto& axis = problem.axes[place];
    kernel.outer[kernel.outer_rank++] = {Divisor::of(axis.extent), axis.in, axis.out};
  }
}

}  // namespace

bool lay_out_tile(const TileSpace& space, const TileShape& shape, TileKernel& kernel) {
  const auto& problem = space.problem;
  kernel.blocks = shape.blocks;
  kernel.threads = shape.threads;
  kernel.run_bytes = static_cast<int32_t>(shape.input_run_bytes);
  kernel.loads = share_rows(shape.threads, shape.input_rows, shape.chunks_per_row * chunk_bytes, chunk_bytes, 0);
  kernel.dense_input = problem.dense_input;
  kernel.input_begin = problem.input.begin;
  kernel.input_end = problem.input.end;
  kernel.row_length = static_cast<int32_t>(shape.row_length);
  kernel.row_axis_extent = shape.tile[shape.row_axis];
  kernel.row_axis_out = problem.axes[shape.row_axis].out;
  kernel.cut = shape.cut;
  kernel.ragged = shape.ragged;
  kernel.merged_output = space.merged_output;
  kernel.merged_input = space.merged_input;
  kernel.table_columns = static_cast<int32_t>(shape.table_columns);

  const auto splits = find_splits(space, shape);
  const int64_t table_bytes = shape.shared_bytes - shape.input_rows * shape.chunks_per_row * chunk_bytes;
  const auto padding = spread_over_banks(space, shape, splits, max_shared_bytes - table_bytes, kernel);
  if (!padding) return false;
  kernel.pair_swizzle = kernel.swizzle_shift == no_swizzle ? 0 : swizzle_bits * 0x10001;

  Strides shared;
  kernel.input_rows_at = place_axes(space, shape, *padding, shared);
  kernel.output_rows_at = kernel.input_rows_at + shape.input_rows * sizeof(InputRow) + sizeof(TilePlace);
  kernel.columns_at = kernel.output_rows_at + shape.output_rows * sizeof(OutputRow);
  kernel.shared_bytes = kernel.input_rows_at + table_bytes;
  describe_rows(space, shape, shared, splits, kernel);
  describe_grid(space, shape, shared, splits, kernel);
  return true;
}

}  // namespace axisflip::detail
