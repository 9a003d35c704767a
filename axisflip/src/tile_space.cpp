#include "tile_space.hpp"

#include <numeric>

namespace axisflip::detail {
namespace {

/// One side's leading axes, as far as they have been claimed.
struct Run {
  int axes = 0;
  int64_t elements = 1;
  bool open = true;
};

/// An output run that ends inside a sector costs much more than a short input run.
bool ends_cost_more(const Run& out, const Run& in, int64_t size) {
  return out.elements * size % sector_bytes != 0 && out.elements * size < 2048 && in.elements * size >= 64;
}

}  // namespace

TileSpace box_space(const Problem& problem, Alignment pointers) {
  TileSpace space{problem, pointers, input_order(problem)};
  int& in = space.input_run_axes;
  int& out = space.output_run_axes;
  for (auto run = problem.element_bytes; in < problem.rank && problem.axes[space.by_input[in]].in == run;) {
    run *= problem.axes[space.by_input[in++]].extent;
  }
  for (auto run = problem.element_bytes; out < problem.rank && problem.axes[out].out == run;) {
    run *= problem.axes[out++].extent;
  }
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
    const bool output =
        out.open && (!in.open || out.elements <= in.elements || ends_cost_more(out, in, real.element_bytes));
    auto& run = output ? out : in;
    const int place = output ? run.axes : box.by_input[run.axes];
    run.open = run.axes < (output ? box.output_run_axes : box.input_run_axes) && !taken[place] &&
               run.elements * real.element_bytes < long_enough_bytes &&
               run.elements * real.axes[place].extent <= INT32_MAX / 2;
    if (!run.open) continue;
    taken[place] = true;
    run.elements *= real.axes[place].extent;
    ++run.axes;
  }
  if (in.axes == 0 || out.axes == 0 || in.axes + out.axes == 2) return std::nullopt;

  TileSpace space{real, box.pointers, {1, 0}, 1, 1};
  auto& axes = space.problem.axes;
  axes[0] = {out.elements, real.axes[0].in, real.element_bytes};
  axes[1] = {in.elements, real.element_bytes, real.axes[box.by_input[0]].out};
  for (int place = 0; out.axes > 1 && place < out.axes; ++place) {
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
