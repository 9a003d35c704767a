#include "tile_space.hpp"

#include <numeric>

#include "direct_layout.hpp"

namespace axisflip::detail {
namespace {

/// One side's leading axes, as far as they have been claimed.
struct Run {
  int axes = 0;
  int64_t elements = 1;
  bool open = true;
};

/// An output run that ends inside a sector costs much more than a short input run.
bool ends_cost_more(int64_t output_run_bytes, int64_t input_run_bytes) {
  return output_run_bytes % sector_bytes != 0 && output_run_bytes < 2048 && input_run_bytes >= 64;
}

}  // namespace

TileSpace box_space(const Problem& problem, const Setting& setting) {
  const int64_t size = problem.element_bytes;
  TileSpace space{problem,
                  setting.pointers,
                  setting.output_bytes_for(size),
                  setting.moves_bits(),
                  gapped_row_of(problem, setting) > 0,
                  input_order(problem)};
  auto& axes = space.problem.axes;
  for (int place = 0; space.output_bytes != size && place < problem.rank; ++place)
    axes[place].out = axes[place].out / size * space.output_bytes;
  for (auto run = size; space.input_run_axes < problem.rank; ++space.input_run_axes) {
    const auto& axis = axes[space.by_input[space.input_run_axes]];
    if (axis.in <= 0 || axis.in > run) break;
    run += (axis.extent - 1) * axis.in;
  }
  int& out = space.output_run_axes;
  for (auto run = space.output_bytes; out < problem.rank && axes[out].out == run;) run *= axes[out++].extent;
  return space;
}

std::optional<TileSpace> merged_space(const TileSpace& box) {
  const auto& real = box.problem;
  if (box.by_input[0] == 0) return std::nullopt;

  // The shorter run takes the next axis, until it meets the other or is long enough for its ends not to matter.
  constexpr int64_t long_enough_bytes = 16384;
  std::array<bool, max_axes> taken{};
  Run in;
  Run out;
  while (in.open || out.open) {
    const int64_t output_run = out.elements * box.output_bytes;
    const int64_t input_run = in.elements * real.element_bytes;
    const bool output = out.open && (!in.open || output_run <= input_run || ends_cost_more(output_run, input_run));
    auto& run = output ? out : in;
    const int place = output ? run.axes : box.by_input[run.axes];
    run.open = run.axes < (output ? box.output_run_axes : box.input_run_axes) && !taken[place] &&
               (output || real.axes[place].in == input_run) && (output ? output_run : input_run) < long_enough_bytes &&
               run.elements * real.axes[place].extent <= INT32_MAX / 2;
    if (!run.open) continue;
    taken[place] = true;
    run.elements *= real.axes[place].extent;
    ++run.axes;
  }
  // Bytes gain from the skew of a merged run even where it has one axis.
  const bool merges_output = out.axes > 1 || box.moves_bytes();
  if (in.axes == 0 || out.axes == 0 || (in.axes == 1 && !merges_output)) return std::nullopt;

  TileSpace space{real, box.pointers, box.output_bytes, box.moves_bits, box.gapped_output, {1, 0}, 1, 1};
  auto& axes = space.problem.axes;
  axes[0] = {out.elements, real.axes[0].in, box.output_bytes};
  axes[1] = {in.elements, real.element_bytes, real.axes[box.by_input[0]].out};
  for (int place = 0; merges_output && place < out.axes; ++place) {
    append(space.merged_output, real.axes[place].extent, 0, real.axes[place].in);
    axes[0].in = alignment_of(axes[0].in | real.axes[place].in, widest_alignment);
  }
  for (int index = 0; in.axes > 1 && index < in.axes; ++index) {
    const auto& axis = real.axes[box.by_input[index]];
    append(space.merged_input, axis.extent, 0, axis.out);
    axes[1].out = alignment_of(axes[1].out | axis.out, widest_alignment);
  }
  space.problem.rank = 2;
  for (int place = 0; place < real.rank; ++place) {
    if (!taken[place]) axes[space.problem.rank++] = real.axes[place];
  }
  std::iota(space.by_input.begin() + 2, space.by_input.begin() + space.problem.rank, 2);
  return space;
}

}  // namespace axisflip::detail
