#include "host/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "host/box.hpp"

namespace axisflip::detail::host {
namespace {

constexpr int64_t largest_cell_bytes = 1024;

/// Makes the cell the element. One that is too large to gather at once becomes an axis of pieces.
Problem in_cells(const Problem& given) {
  const auto is_lead = [](const Problem& problem) {
    return problem.rank > 0 && problem.axes[0].in == problem.element_bytes &&
           problem.axes[0].out == problem.element_bytes;
  };
  Problem problem = given.element_bytes > largest_cell_bytes ? in_widest_units(given, 16) : given;
  if (is_lead(problem) && problem.axes[0].extent * problem.element_bytes <= largest_cell_bytes) {
    problem.element_bytes *= problem.axes[0].extent;
    problem.elements /= problem.axes[0].extent;
    std::shift_left(problem.axes.begin(), problem.axes.begin() + problem.rank--, 1);
  }
  return problem;
}

/// Adds an axis, as the slowest, to a table of offsets.
template <class T>
void extend(std::vector<T>& table, int64_t count, int64_t stride) {
  const auto inner = std::ssize(table);
  table.resize(inner * count);
  for (int64_t index = 1; index < count; ++index) {
    for (int64_t at = 0; at < inner; ++at) table[index * inner + at] = static_cast<T>(table[at] + index * stride);
  }
}

/// Lists a tile's lines by the first row that needs each.
void add_input_lines(const Problem& problem, const Box& box, Tiling& tiling) {
  std::array<int64_t, max_axes> row_strides{};
  for (int64_t at = 0, stride = 1; at < box.row_axes; stride *= box.counts[box.row_order[at++]])
    row_strides[box.row_order[at]] = stride;
  const auto order = input_order(problem);
  int64_t first = 0;
  int64_t run = problem.element_bytes;
  bool by_rows = true;
  int64_t run_rows = 1;
  int at = 0;
  for (; at < problem.rank && std::abs(problem.axes[order[at]].in) < run + line_bytes; ++at) {
    const int place = order[at];
    const int64_t reach = problem.axes[place].in * (box.counts[place] - 1);
    first += std::min<int64_t>(0, reach);
    run += std::abs(reach);
    if (reach != 0) by_rows = row_strides[place] > 0 && reach > 0;
    if (row_strides[place] > 0) run_rows *= box.counts[place];
  }
  std::vector<int64_t> offsets;
  std::vector<int64_t> rows;
  for (int64_t offset = 0; offset < run + line_bytes; offset += line_bytes) {
    offsets.push_back(first + std::min(offset, run - 1));
    rows.push_back(by_rows ? std::min(offset, run - 1) * run_rows / run : 0);
  }
  for (; at < problem.rank; ++at) {
    const int place = order[at];
    if (problem.axes[place].in == 0) continue;
    extend(offsets, box.counts[place], problem.axes[place].in);
    extend(rows, box.counts[place], row_strides[place]);
  }
  // A counting sort, as this is most of the planning time.
  std::vector<int64_t> starts(box.rows + 2);
  for (const int64_t row : rows) ++starts[row + 1];
  tiling.lead_lines = std::min(std::ssize(offsets), starts[1] + tiling.tuning.lines_ahead);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  tiling.input_lines.resize(offsets.size());
  for (size_t line = 0; line < offsets.size(); ++line) tiling.input_lines[starts[rows[line]]++] = offsets[line];
}

/// Lines that lie a large power of two apart share a few sets of the cache, so prefetched ones would evict each other.
bool crowds_the_cache(const Problem& problem, const Box& box) {
  constexpr int64_t way_bytes = 128 << 10, crowded_bytes = 1 << 20;
  return box.column_axes > 0 && box.counts[0] * alignment_of(problem.axes[0].in, way_bytes) >= crowded_bytes;
}

void add_loops(const Problem& problem, const Box& box, Tiling& tiling) {
  for (int place = 0; place < problem.rank; ++place) {
    const auto& axis = problem.axes[place];
    const int64_t count = box.counts[place];
    const int64_t steps = divide_up(axis.extent, count);
    if (steps == 1) continue;
    if (const int64_t left = axis.extent % count; left > 0 && place < box.column_axes) {
      tiling.column_loop = tiling.loop_count;
      tiling.last_columns = box.columns / count * left;
    } else if (left > 0) {
      tiling.row_loop = tiling.loop_count;
      tiling.last_rows = box.rows / count * left;
    }
    tiling.loops[tiling.loop_count++] = {steps, axis.in * count, axis.out * count};
    tiling.tiles *= steps;
  }
}

void add_shuffles(Tiling& tiling) {
  const std::span columns(tiling.column_inputs);
  tiling.shuffles = plan_shuffles(columns, tiling.cell_bytes);
  if (tiling.column_loop >= 0)
    tiling.last_shuffles = plan_shuffles(columns.first(tiling.last_columns), tiling.cell_bytes);
}

/// For a conversion: makes the offsets in the output those of its own elements.
void resize_output(Tiling& tiling, int64_t input_bytes, int64_t output_bytes) {
  const auto resize = [&](int64_t& offset) { offset = offset / input_bytes * output_bytes; };
  resize(tiling.output_cell_bytes);
  resize(tiling.column_step);
  std::ranges::for_each(tiling.row_outputs, resize);
  for (int place = 0; place < tiling.loop_count; ++place) resize(tiling.loops[place].out);
}

}  // namespace

Tiling plan_tiling(const Problem& given, int64_t output_bytes, const Tuning& tuning) {
  const auto problem = in_cells(given);
  const auto box = choose_box(problem, tuning);
  const int64_t cell = problem.element_bytes;
  Tiling tiling;
  tiling.tuning = tuning;
  tiling.cell_bytes = tiling.output_cell_bytes = cell;
  tiling.cell_elements = cell / given.element_bytes;
  tiling.column_step = box.column_axes > 0 ? problem.axes[0].out : cell;
  tiling.gather = box.gather;
  tiling.input_group = box.gather == Gather::vectors ? box.input_group : 1;
  tiling.packed_columns = box.packed_columns;
  tiling.output_group =
      box.column_axes > 0 || box.output_group == 1 || problem.axes[0].out == cell ? box.output_group : 1;
  // Interleaving can write straight to the output if each group of rows is adjacent there too.
  if (interleaves(box.columns, tiling.output_group, interleaved_bytes / cell))
    tiling.input_group = std::min(tiling.input_group, tiling.output_group);
  tiling.strip_rows = std::max<int64_t>(1, tuning.strip_bytes / (box.columns * cell));
  // A strip uses whole cache lines of the input.
  if (box.gather == Gather::vectors)
    tiling.strip_rows = round_up(tiling.strip_rows, std::min(box.input_group, line_bytes / cell));

  tiling.column_inputs = tiling.row_inputs = tiling.row_outputs = {0};
  for (int place = 0; place < box.column_axes; ++place)
    extend(tiling.column_inputs, box.counts[place], problem.axes[place].in);
  if (tuning.streams && tiling.column_step == cell) {
    tiling.row_streams = {0};
    tiling.streams = 1;
  }
  for (int at = 0; at < box.row_axes; ++at) {
    const int place = box.row_order[at];
    extend(tiling.row_inputs, box.counts[place], problem.axes[place].in);
    extend(tiling.row_outputs, box.counts[place], problem.axes[place].out);
    extend(tiling.row_streams, box.counts[place], place < box.stream_axes ? 0 : tiling.streams);
    if (place >= box.stream_axes) tiling.streams *= box.counts[place];
  }
  // The hardware prefetches whole rows well enough, unless streaming stores compete with it.
  const bool needs_prefetches = tuning.streams || (box.gather != Gather::rows && !crowds_the_cache(problem, box));
  if (tuning.lines_ahead > 0 && needs_prefetches) add_input_lines(problem, box, tiling);
  add_loops(problem, box, tiling);
  if (box.gather == Gather::shuffles) add_shuffles(tiling);
  if (output_bytes != given.element_bytes) resize_output(tiling, given.element_bytes, output_bytes);
  return tiling;
}

}  // namespace axisflip::detail::host
