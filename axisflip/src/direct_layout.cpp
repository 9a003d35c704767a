#include "direct_layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "gather.hpp"
#include "patch.hpp"
#include "square.hpp"
#include "tile.hpp"
#include "traits.hpp"

namespace axisflip::detail {
namespace {

/// The problem's axes in a walk's order.
struct Groups {
  std::array<Axis, DigitMap::most_axes> axes;
  int rank = 0, across_axes = 0, down_axes = 0;
  int64_t across = 1, down = 1;

  Spot size() const { return {static_cast<uint32_t>(across), static_cast<uint32_t>(down)}; }
};

uint32_t in_elements(int64_t bytes, int64_t size) { return static_cast<uint32_t>(bytes / size); }

Groups group_axes(const Problem& problem, int down_axis) {
  // The shorter run takes its next axis, until it meets the other or is long enough for its end not to matter.
  constexpr int64_t long_enough_bytes = 16384;
  constexpr int64_t places_worth_a_block = 2048;
  const auto by_input = input_order(problem);
  std::array<bool, max_axes> taken{};
  std::array<int, max_axes> down_axes{};
  Groups groups;
  const auto take_down = [&](int place) {
    taken[down_axes[groups.down_axes++] = place] = true;
    groups.down *= problem.axes[place].extent;
  };
  const auto take_across = [&](int place) {
    taken[place] = true;
    groups.across *= (groups.axes[groups.rank] = problem.axes[place]).extent;
    groups.across_axes = ++groups.rank;
  };
  if (down_axis >= 0) take_down(down_axis);
  const int* next_down = std::ranges::find(by_input, down_axis) + 1;
  const auto is_short = [&](int64_t run) { return run * problem.element_bytes < long_enough_bytes; };
  while (true) {
    const bool across = groups.rank < problem.rank && !taken[groups.rank] && (down_axis < 0 || is_short(groups.across));
    const bool down =
        down_axis >= 0 && next_down < by_input.data() + problem.rank && !taken[*next_down] && is_short(groups.down);
    if (across && (!down || groups.across <= groups.down)) {
      take_across(groups.rank);
    } else if (down) {
      take_down(*next_down++);
    } else {
      break;
    }
  }
  // Runs that meet early would not fill a block.
  for (int place = 0; place < problem.rank && groups.across * groups.down < places_worth_a_block; ++place) {
    if (!taken[place]) take_across(place);
  }
  for (int index = 0; index < groups.down_axes; ++index) groups.axes[groups.rank++] = problem.axes[down_axes[index]];
  for (int place = 0; place < problem.rank; ++place) {
    if (!taken[place]) groups.axes[groups.rank++] = problem.axes[place];
  }
  return groups;
}

/// Clears all but the map of axes, which is large, and is filled anyway.
void start_anew(DirectKernel& kernel, Direct kind) {
  std::memset(&kernel, 0, offsetof(DirectKernel, axes));
  kernel.kind = kind;
  kernel.hint = CacheHint::normal;
}

/// Blocks cover `slab`, and each thread `width` places across.
void describe_walk(const Groups& groups, const Spread& spread, int64_t size, Spot slab, int width,
                   DirectKernel& kernel) {
  MapBuilder axes(kernel.axes);
  for (const auto& axis : std::span(groups.axes).first(groups.rank))
    axes.append(axis.extent, {in_elements(axis.in, size), in_elements(axis.out, size)});
  const Spot across{static_cast<uint32_t>(width) << spread.across_bits, 0};
  const Spot down{0, 1U << (spread.thread_bits - spread.across_bits)};
  const int64_t across_blocks = divide_up(slab.across, across.across);
  const int64_t down_blocks = divide_up(slab.down, down.down);
  kernel.slab = slab;
  kernel.width = static_cast<uint8_t>(width);
  kernel.walk = {
      .blocks = static_cast<uint32_t>(across_blocks * down_blocks * (axes.volume() / groups.across / groups.down)),
      .threads = 1U << spread.thread_bits,
      .in_order = groups.across_axes == groups.rank,
      .size = groups.size(),
      .first_blocks = Divisor::of(spread.down_first ? down_blocks : across_blocks),
      .second_blocks = Divisor::of(spread.down_first ? across_blocks : down_blocks),
      .first_step = spread.down_first ? down : across,
      .second_step = spread.down_first ? across : down,
      .lane_bits = spread.lane_bits,
      .across_bits = spread.across_bits};
}

/// Cuts the last axis of one group into slabs, and returns the first.
Spot cut_slabs(const Groups& groups, const Spread& spread, int64_t size, int width, DirectKernel& kernel) {
  Spot slab = groups.size();
  kernel.turns = 1;
  const bool down = spread.turns_down && groups.down_axes > 0;
  if (groups.rank == 0) return slab;
  const auto& axis = groups.axes[groups.across_axes + (down ? groups.down_axes : 0) - 1];
  const int64_t inner = (down ? groups.down : groups.across) / axis.extent;
  int64_t indices = divide_up(axis.extent, std::min<int64_t>(spread.turns, most_turns(width)));
  // Slabs start on words, and on whole rectangles where that leaves them about even.
  const int64_t rectangle = down ? 1 << (spread.thread_bits - spread.across_bits) : width << spread.across_bits;
  const int64_t ideal = rectangle / alignment_of(inner, rectangle);
  const int64_t least_step = down ? 1 : width / alignment_of(inner, width);
  indices = round_up(indices, indices >= ideal ? ideal : least_step);
  if (indices >= axis.extent) return slab;
  (down ? kernel.turn_step.down : kernel.turn_step.across) = (down ? slab.down : slab.across) =
      static_cast<uint32_t>(indices * inner);
  kernel.turns = static_cast<uint32_t>(divide_up(axis.extent, indices));
  kernel.turn_strides = {in_elements(indices * axis.in, size), in_elements(indices * axis.out, size)};
  return slab;
}

/// The contiguous runs of the output that the first of some axes make.
struct OutputRuns {
  int64_t bytes;
  /// Of where they start and end. It is 0 if the first axis is not contiguous.
  int64_t alignment;
};

OutputRuns output_runs(std::span<const Axis> axes, size_t most_axes, int64_t size, int64_t pointer_alignment) {
  size_t run_axes = 0;
  int64_t bytes = size;
  for (; run_axes < most_axes && axes[run_axes].out == bytes; ++run_axes) bytes *= axes[run_axes].extent;
  int64_t places = pointer_alignment | (run_axes < axes.size() ? bytes : 0);
  for (const Axis& axis : axes.subspan(run_axes)) places |= axis.out;
  return {bytes, run_axes == 0 ? 0 : places & -places};
}

/// Whether the output's words are aligned, and few of them are broken.
bool has_words(const Groups& groups, int64_t pointer_alignment, int64_t size, int width, const Spread& spread) {
  const auto& axes = groups.axes;
  const auto runs = output_runs(std::span(axes).first(groups.rank), groups.across_axes, size, pointer_alignment);
  if (runs.alignment < width * size) return false;
  if (axes[0].extent % width == 0) return true;
  if (!spread.wraps_words) return false;
  const int64_t row = axes[0].extent * (groups.rank > 1 ? axes[1].extent : 1);
  return row % width == 0 || row >= int64_t{spread.breaks_words ? 256 : 16384} * width;
}

}  // namespace

bool fits_a_walk(const Problem& problem) {
  const auto is_near = [&](const Span& span) { return (span.end - span.begin) / problem.element_bytes <= INT32_MAX; };
  return is_near(problem.input) && is_near(problem.output);
}

int64_t gapped_row_of(const Problem& problem, const Setting& setting) {
  const int64_t size = problem.element_bytes;
  const int64_t output_bytes = output_bytes_of(problem, setting);
  if (is_small(problem, setting)) return 0;
  const auto axes = std::span(problem.axes).first(problem.rank);
  const auto runs = output_runs(axes, axes.size(), size, output_alignment_of(problem, setting));
  const bool splits_sectors = runs.alignment > 0 && runs.alignment * output_bytes < sector_bytes * size;
  return splits_sectors && runs.bytes < problem.bytes() ? runs.bytes / size : 0;
}

void lay_out_gather(const Problem& problem, const Setting& setting, const Spread& spread, DirectKernel& kernel) {
  const int64_t size = problem.element_bytes;
  const auto groups = group_axes(problem, spread.down_axis);
  int width = spread.vectors ? 1 : gather_width(size, output_bytes_of(problem, setting));
  if (width > 1 && !has_words(groups, output_alignment_of(problem, setting), size, width, spread)) width = 1;
  const Direct kind = width > 1 ? Direct::words : Direct::elements;
  start_anew(kernel, spread.vectors ? Direct::vectors : kind);
  describe_walk(groups, spread, size, cut_slabs(groups, spread, size, width, kernel), width, kernel);
  if (const int64_t row = gapped_row_of(problem, setting); row > 0 && groups.across % row == 0)
    kernel.gapped_row = Divisor::of(row);
  if (width == 1) return;
  const auto& first = groups.axes[0];
  kernel.step.in = in_elements(first.in, size);
  if (first.extent % width == 0 || groups.rank == 1) return;
  const auto& second = groups.axes[1];
  const int64_t period = std::min<int64_t>(first.extent, width);
  kernel.wraps = {.factor = static_cast<uint32_t>(divide_up(256, period)),
                  .first = static_cast<uint32_t>(first.extent - period),
                  .jump = in_elements(second.in - first.extent * first.in, size),
                  .row = Divisor::of(first.extent),
                  .sheet = Divisor::of(first.extent * second.extent)};
}

bool suits_patches(const Problem& problem, const Setting& setting) {
  const int64_t size = problem.element_bytes;
  const int64_t output_bytes = output_bytes_of(problem, setting);
  if (size > 8 || problem.rank < 2) return false;
  const int fastest = input_order(problem)[0];
  if (fastest == 0 || problem.axes[fastest].in != size || problem.axes[0].out != size) return false;
  int64_t loads = setting.pointers.input | problem.axes[fastest].extent * size;
  int64_t stores = output_alignment_of(problem, setting) | problem.axes[0].extent * size;
  for (int place = 0; place < problem.rank; ++place) {
    if (place != fastest) loads |= problem.axes[place].in;
    if (place != 0) stores |= problem.axes[place].out;
  }
  return loads % (patch_columns(size, output_bytes) * size) == 0 && stores % (patch_rows(output_bytes) * size) == 0;
}

void lay_out_patches(const Problem& problem, const Setting& setting, const Spread& spread, DirectKernel& kernel) {
  const int64_t size = problem.element_bytes;
  const int rows = patch_rows(output_bytes_of(problem, setting));
  const int columns = patch_columns(size, output_bytes_of(problem, setting));
  auto groups = group_axes(problem, input_order(problem)[0]);
  auto& across = groups.axes[0];
  auto& down = groups.axes[groups.across_axes];
  start_anew(kernel, Direct::patches);
  kernel.step = {in_elements(across.in, size), in_elements(down.out, size)};
  across = {across.extent / rows, across.in * rows, across.out * rows};
  down = {down.extent / columns, down.in * columns, down.out * columns};
  groups.across /= rows;
  groups.down /= columns;
  describe_walk(groups, spread, size, groups.size(), 1, kernel);
}

void lay_out_squares(const Problem& problem, uint32_t block_squares, DirectKernel& kernel) {
  const int64_t size = problem.element_bytes;
  const int down_place = input_order(problem)[0];
  const Axis& across = problem.axes[0];
  const Axis& down = problem.axes[down_place];
  start_anew(kernel, Direct::squares);
  MapBuilder axes(kernel.axes);
  const auto append = [&](const Axis& axis, int64_t step) {
    axes.append(divide_up(axis.extent, step), {in_elements(step * axis.in, size), in_elements(step * axis.out, size)});
  };
  append(across, square_side);
  append(down, square_side);
  for (int place = 1; place < problem.rank; ++place) {
    if (place != down_place) append(problem.axes[place], 1);
  }
  kernel.squares = static_cast<uint32_t>(axes.volume());
  kernel.step = {in_elements(across.in, size), in_elements(down.out, size)};
  kernel.lane_step = {in_elements(down.in, size), in_elements(across.out, size)};
  kernel.walk = {.blocks = static_cast<uint32_t>(divide_up(kernel.squares, block_squares)),
                 .threads = block_squares * square_threads,
                 .size = {static_cast<uint32_t>(across.extent), static_cast<uint32_t>(down.extent)},
                 .first_blocks = Divisor::of(divide_up(across.extent, square_side)),
                 .second_blocks = Divisor::of(divide_up(down.extent, square_side))};
}

}  // namespace axisflip::detail
