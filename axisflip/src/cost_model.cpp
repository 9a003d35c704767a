// A tile is bound by memory or by instructions, and the model takes a soft maximum of the two. Its weights are a least-
// squares fit to the times of many tiles on an H100; docs/axisflip.md has the method.
#include "cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace axisflip::detail {
namespace {

namespace weight {
constexpr double base = 1.02;
constexpr double input_block = 0.0554;
constexpr double output_block = 0.04;
constexpr double chunk = 2.49;
constexpr double split_fetch = 0.0085;
constexpr double partial_sector = 0.0624;
constexpr double overlap = 0.0644;
constexpr double crowding = 0.0219;
constexpr double tile_size = 0.0049;
constexpr double word = 0.617;
constexpr double table_lookup = 0.169;
constexpr double input_row = 1.25;
constexpr double output_row = 0.574;
constexpr double column = 0.0302;
constexpr double row_end = 4.52;
constexpr double thread = 0.149;
constexpr double latency = 0.652;
constexpr double idle_warps = 0.298;
}  // namespace weight

/// The share of rows that do not start on a boundary.
double off_boundary(int64_t alignment, double boundary) {
  return std::max(0.0, 1 - static_cast<double>(alignment) / boundary);
}

/// A run pays for its ends: where they split one of DRAM's 256-byte blocks, and most where they split a sector written.
double memory_cost(const TileShape& shape, double useful_bytes) {
  const double in = 64.0 / static_cast<double>(shape.input_run_bytes);
  const double out = 64.0 / static_cast<double>(shape.output_run_bytes);
  const double partial = shape.cut ? 0 : off_boundary(shape.output_alignment, sector_bytes) * out;
  return weight::base + weight::input_block * off_boundary(shape.input_alignment, 256) * in +
         weight::output_block * off_boundary(shape.output_alignment, 256) * out +
         weight::split_fetch * off_boundary(shape.input_alignment, 64) * in + weight::partial_sector * partial +
         weight::overlap * (static_cast<double>(shape.input_run_bytes * shape.input_rows) / useful_bytes - 1) +
         weight::tile_size * useful_bytes / 32768;
}

/// Past about 50 KiB a multiprocessor, more in flight only scatters DRAM's accesses.
double crowding_cost(double bytes_in_flight) { return weight::crowding * std::sqrt(bytes_in_flight / 131072); }

double sixteenth_power(double value) {
  for (int squaring = 0; squaring < 4; ++squaring) value *= value;
  return value;
}

struct AxisCounts {
  int input_rows = 0, output_rows = 0, outer = 0;
};

AxisCounts count_axes(const TileSpace& space, const TileShape& shape) {
  AxisCounts counts{space.merged_output.rank, space.merged_input.rank, -2};
  for (int index = 0; index < space.problem.rank; ++index) {
    const int place = space.by_input[index];
    if (shape.step[place] < space.problem.axes[place].extent) ++counts.outer;
    if (shape.tile[place] > 1 && index >= shape.input_row_axes) ++counts.input_rows;
    if (shape.tile[place] > 1 && place > shape.row_axis) ++counts.output_rows;
  }
  counts.outer = std::max(counts.outer, 0);
  return counts;
}

/// One block's work, apart from what each of its threads repeats.
double block_work(const TileShape& shape, const AxisCounts& axes, double per_word) {
  const auto rows = static_cast<double>(shape.output_rows);
  const auto columns = static_cast<double>(shape.table_columns);
  const double word = weight::word + (columns > 0 ? per_word * weight::table_lookup : 0);
  return weight::chunk * static_cast<double>(shape.input_rows * shape.chunks_per_row) +
         rows * static_cast<double>(shape.words_per_row) * word +
         weight::input_row * static_cast<double>(shape.input_rows) * (2 + axes.input_rows) +
         weight::output_row * rows * (3 + axes.output_rows) +
         weight::column * columns * (shape.ragged ? 2 + per_word : 2) +
         (shape.ragged && !shape.cut ? weight::row_end * rows * per_word : 0);
}

}  // namespace

double weigh_tile(const TileSpace& space, TileShape& shape, double to_beat) {
  const double useful_bytes = static_cast<double>(space.problem.bytes()) / static_cast<double>(shape.blocks);
  const double memory = memory_cost(shape, useful_bytes);
  if (memory + crowding_cost(4 * useful_bytes) >= to_beat) return INFINITY;  // at least four blocks are resident
  const auto axes = count_axes(space, shape);
  const double work = block_work(shape, axes, word_elements(space.problem.element_bytes));
  double best = INFINITY;
  for (const int threads : {256, 384, max_threads}) {
    // A multiprocessor has 2048 threads and 228 KiB, and each block takes 1 KiB more than it asks for.
    const auto resident =
        static_cast<double>(std::min<int64_t>(2048 / threads, 228 * 1024 / (shape.shared_bytes + 1280)));
    const double in_flight = resident * useful_bytes;
    const double instructions = (work + weight::thread * threads * (4 + axes.outer)) / useful_bytes;
    const double issue =
        instructions * (1 + weight::idle_warps * 2048 / (resident * threads)) + weight::latency * 32768 / in_flight;
    const double cost = sixteenth_power(memory + crowding_cost(in_flight)) + sixteenth_power(issue);
    if (cost >= best) continue;
    best = cost;
    shape.threads = threads;
  }
  return std::sqrt(std::sqrt(std::sqrt(std::sqrt(best))));
}

double predict_seconds(double cost, int64_t bytes, double copy_bytes_per_second) {
  constexpr double launch_seconds = 3e-6;
  return bytes == 0 ? 0 : launch_seconds + cost * 2 * static_cast<double>(bytes) / copy_bytes_per_second;
}

}  // namespace axisflip::detail
