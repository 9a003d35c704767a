#include "planner.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "cost_model.hpp"

namespace axisflip::detail {
namespace {

// Up to here one thread for each element is done before a tile's tables are.
constexpr int64_t tiny_elements = 4096;
constexpr int64_t largest_tile_bytes = 36 * 1024;
// A small tensor gets smaller tiles, so that about this many blocks share it.
constexpr int64_t enough_blocks = 256;
constexpr std::array<int64_t, 12> run_choices{32, 64, 128, 192, 256, 384, 512, 1024, 2048, 4096, 8192, 16384};

struct Choice {
  const TileSpace* space = nullptr;
  TileShape shape;
  double cost = INFINITY;
};

/// One side's different reaches, shortest first.
class Reaches {
 public:
  Reaches(const TileSpace& space, Reach (*reach_for)(const TileSpace&, int64_t), int64_t least_bytes) {
    for (const auto bytes : run_choices) {
      if (bytes < least_bytes) continue;
      const auto reach = reach_for(space, bytes);
      if (count_ == 0 || reach != reaches_[count_ - 1]) reaches_[count_++] = reach;
    }
  }
  std::span<const Reach> all() const { return {reaches_.data(), count_}; }

 private:
  std::array<Reach, run_choices.size()> reaches_;
  std::size_t count_ = 0;
};

/// `thorough` also tries short runs and small tiles, which seldom win.
void search_tiles(const TileSpace& space, int64_t most, bool thorough, Choice& best) {
  const int64_t least_run = thorough ? 0 : std::min<int64_t>(128, most / 256 * space.problem.element_bytes);
  // Narrow elements need large tiles, to spread the cost of their tables.
  const int64_t least = most / (space.problem.element_bytes < 4 ? 3 : 6);
  const Reaches inputs(space, input_reach, least_run);
  const Reaches outputs(space, output_reach, least_run);
  for (const auto input : inputs.all()) {
    int64_t last_bytes = 0;
    for (const auto output : outputs.all()) {
      const int64_t bytes = tile_bytes(space, input, output);
      if (bytes > most) break;
      if (bytes == last_bytes || (!thorough && bytes < least)) continue;
      last_bytes = bytes;
      auto shape = shape_tile(space, input, output);
      if (!shape) continue;
      if (const double cost = weigh_tile(space, *shape, best.cost); cost < best.cost) best = {&space, *shape, cost};
    }
  }
}

bool plan_tiles(const Problem& problem, Alignment pointers, Schedule& schedule) {
  const auto box = box_space(problem, pointers);
  if (problem.elements <= tiny_elements || box.input_run_axes == 0 || box.output_run_axes == 0) return false;
  const auto merged = merged_space(box);
  int64_t most = std::clamp<int64_t>(problem.bytes() / enough_blocks, 8192, largest_tile_bytes);
  for (const bool thorough : {false, true, true}) {
    Choice best;
    search_tiles(box, most, thorough, best);
    if (merged) search_tiles(*merged, most, thorough, best);
    if (best.space == nullptr) continue;
    schedule.cost = best.cost;
    if (lay_out_tile(*best.space, best.shape, schedule.tile)) return true;
    most /= 2;  // its padding outgrew the estimate
  }
  return false;
}

}  // namespace

void plan_schedule(const Problem& given, Alignment pointers, bool moves_bits, Schedule& schedule) {
  schedule.bytes = given.bytes();
  schedule.kind = KernelKind::none;
  if (given.elements == 0) return;
  const Problem problem = moves_bits ? in_widest_units(given, std::min(pointers.input, pointers.output)) : given;
  const auto size = schedule.element_bytes = problem.element_bytes;
  if (moves_bits &&
      (problem.rank == 0 || (problem.rank == 1 && problem.axes[0].in == size && problem.axes[0].out == size))) {
    schedule.kind = KernelKind::copy;
    schedule.cost = 1;
  } else if (plan_tiles(problem, pointers, schedule)) {
    schedule.kind = KernelKind::tile;
  } else {
    schedule.kind = KernelKind::strided;
    // Each element costs about a sector on one side.
    schedule.cost = 1 + static_cast<double>(sector_bytes) / static_cast<double>(size);
    schedule.strided.elements = problem.elements;
    schedule.strided.rank = problem.rank;
    std::copy_n(problem.axes.begin(), problem.rank, schedule.strided.axes);
  }
}

std::string describe(const Schedule& schedule) {
  using std::to_string;
  const auto units = to_string(schedule.element_bytes) + "-byte units";
  if (schedule.kind == KernelKind::none) return "nothing to move";
  if (schedule.kind == KernelKind::copy) return "a plain copy";
  if (schedule.kind == KernelKind::strided) return "a thread for each element, " + units;
  const auto& tile = schedule.tile;
  const auto row_bytes = tile.row_length * tile.row_axis_out;
  return to_string(tile.blocks) + " tiles of " + units + ", " + to_string(tile.threads) + " threads: in " +
         to_string(tile.input_rows.volume) + " x " + to_string(tile.run_bytes) + " B, out " +
         to_string(tile.output_rows.volume) + " x " + to_string(row_bytes) + " B" +
         (tile.merged_input.rank + tile.merged_output.rank > 0 ? ", merged axes" : "") +
         (tile.cut ? ", cut at sectors" : "");
}

}  // namespace axisflip::detail
