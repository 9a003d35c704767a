#include "planner.hpp"

#include <algorithm>

#include "direct_choice.hpp"
#include "tile_search.hpp"

namespace axisflip::detail {

Problem in_planned_units(const Problem& problem, const Setting& setting) {
  const auto& [input, output] = setting.pointers;
  return setting.moves_bits() ? in_widest_units(problem, std::min(input, output)) : problem;
}

void plan_schedule(const Problem& given, const Setting& setting, Schedule& schedule) {
  schedule.bytes = given.bytes();
  schedule.kind = KernelKind::none;
  if (given.elements == 0) return;
  const bool moves_bits = setting.moves_bits();
  const Problem problem = in_planned_units(given, setting);
  const auto size = schedule.element_bytes = problem.element_bytes;
  schedule.cost = 1;
  if (moves_bits &&
      (problem.rank == 0 || (problem.rank == 1 && problem.axes[0].in == size && problem.axes[0].out == size))) {
    schedule.kind = KernelKind::copy;
    return;
  }
  if (const auto cost = wants_tiles(problem, setting) ? plan_tiles(problem, setting, schedule.tile) : std::nullopt) {
    schedule.kind = KernelKind::tile;
    schedule.cost = *cost;
  } else if (!fits_a_walk(problem)) {
    schedule.kind = KernelKind::halves;
    schedule.cost = direct_cost(problem, Direct::words);
  } else {
    schedule.kind = KernelKind::direct;
    plan_direct(problem, setting, schedule.direct);
    schedule.cost = direct_cost(problem, schedule.direct.kind);
  }
}

std::string describe(const Schedule& schedule) {
  using std::to_string;
  const auto units = to_string(schedule.element_bytes) + "-byte units";
  if (schedule.kind == KernelKind::none) return "nothing to move";
  if (schedule.kind == KernelKind::copy) return "a plain copy";
  if (schedule.kind == KernelKind::halves) return "several launches that gather " + units;
  if (schedule.kind == KernelKind::direct) {
    const auto& direct = schedule.direct;
    const auto blocks = to_string(direct.walk.blocks) + " blocks that ";
    if (direct.kind == Direct::patches) return blocks + "turn patches of " + units + " in registers";
    if (direct.kind == Direct::squares) return blocks + "turn squares of " + units + " in shared memory";
    if (direct.kind == Direct::vectors) return blocks + "convert vectors of " + units;
    return blocks + "gather " + units +
           (direct.kind == Direct::words ? " into words of " + to_string(direct.width) : "");
  }
  const auto& tile = schedule.tile;
  const auto row_bytes = tile.row_length * tile.row_axis_out;
  return to_string(tile.blocks) + " tiles of " + units + ", " + to_string(tile.threads) + " threads: in " +
         to_string(tile.input_rows.volume) + " x " + to_string(tile.run_bytes) + " B, out " +
         to_string(tile.output_rows.volume) + " x " + to_string(row_bytes) + " B" +
         (tile.merged_input.rank + tile.merged_output.rank > 0 ? ", merged axes" : "") +
         (tile.cut ? ", cut at sectors" : "") + (tile.bulk_rows > 0 ? ", bulk copies" : "") +
         (tile.store == TileStore::patches ? ", stored as patches" : "");
}

}  // namespace axisflip::detail
