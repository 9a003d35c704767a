#include "direct_choice.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "tile.hpp"

namespace axisflip::detail {
namespace {

/// How the input lies, as seen in the output's order.
struct Reading {
  std::array<int, max_axes> by_input;
  /// The place of the first axis that repeats the input; -1 for none.
  int broadcast = -1;
  /// The bytes that are contiguous on each side.
  int64_t input_run, output_run;
  /// Whether a warp that follows the output's order uses most of each sector that it loads.
  bool in_order = true;
};

Reading reading_of(const Problem& problem, const Setting& setting) {
  const int64_t size = problem.element_bytes;
  const auto& axes = problem.axes;
  Reading reading{.by_input = input_order(problem), .input_run = size, .output_run = size};
  const auto& by_input = reading.by_input;
  for (int index = 0; index < problem.rank; ++index) {
    if (axes[by_input[index]].in == reading.input_run) reading.input_run *= axes[by_input[index]].extent;
    if (axes[index].out == reading.output_run) reading.output_run *= axes[index].extent;
    if (axes[index].in == 0 && reading.broadcast < 0) reading.broadcast = index;
  }
  if (problem.rank < 2) return reading;
  // How many bytes of the input, with its repeats, the axes from `first` cover before their order differs on the two
  // sides.
  const auto reach_from = [&](int first) {
    int64_t bytes = size;
    int64_t repeats = 1;
    for (int place = first, index = 0; place < problem.rank && bytes * repeats < 64; ++place) {
      if (axes[place].in == 0) {
        repeats *= axes[place].extent;
      } else if (by_input[index++] == place) {
        bytes = axes[place].extent * std::abs(axes[place].in);
      } else {
        break;
      }
    }
    return bytes * repeats;
  };
  const int64_t stride = std::abs(axes[0].in);
  // Each plane finds the pixels still in the cache.
  const bool to_planes =
      stride < 4 * size && axes[0].extent >= 128 && axes[0].extent * stride <= setting.device.cache_bytes / 8;
  const bool several_planes =
      axes[0].extent <= 32 && is_small(problem, setting.device) && !suits_patches(problem, setting);
  const bool from_planes = (axes[0].extent <= 8 || several_planes) && reach_from(1) >= 64;
  reading.in_order = reach_from(0) >= 64 || to_planes || from_planes;
  return reading;
}

/// Patches whose columns do not start on sectors would write those in parts.
bool patches_pay(const Problem& problem, const Setting& setting, const Reading& reading) {
  if (reading.in_order || !suits_patches(problem, setting)) return false;
  const auto& fastest = problem.axes[reading.by_input[0]];
  const int64_t output_bytes = output_bytes_of(problem, setting);
  const int64_t column_bytes = fastest.out / problem.element_bytes * output_bytes;
  const int64_t shortest = std::min(fastest.extent * problem.element_bytes, problem.axes[0].extent * output_bytes);
  if (is_small(problem, setting.device) && problem.element_bytes <= 2)
    return column_bytes % sector_bytes == 0 || column_bytes == 16;
  return column_bytes % sector_bytes == 0 && shortest >= sector_bytes;
}

/// A warp and a block as near to the preferred ones as leaves few threads idle. `size` counts threads.
void fit_spread(Spot size, uint32_t lane_bits, uint32_t across_bits, Spread& spread) {
  const auto busy = [](uint32_t extent, uint32_t bits) {
    return extent / static_cast<double>(round_up(extent, int64_t{1} << bits));
  };
  const auto apart = [](uint32_t one, uint32_t other) { return std::max(one, other) - std::min(one, other); };
  double best = 0;
  for (uint32_t across = 0; across <= spread.thread_bits; ++across) {
    const uint32_t down = spread.thread_bits - across;
    const uint32_t lane = std::clamp(lane_bits, warp_bits - std::min(warp_bits, down), std::min(warp_bits, across));
    const double score = busy(size.across, across) * busy(size.down, down) /
                         (1 + 0.25 * apart(lane, lane_bits) + 0.04 * apart(across, across_bits));
    if (score <= best) continue;
    best = score;
    spread.lane_bits = lane;
    spread.across_bits = across;
  }
}

void plan_patches(const Problem& problem, const Setting& setting, uint32_t thread_bits, DirectKernel& kernel) {
  // Smaller blocks share a small tensor out more evenly.
  const bool few = problem.bytes() <= setting.device.multiprocessors << 14;
  const uint32_t usual_bits = few ? 6 : 7;
  Spread spread{.thread_bits = thread_bits != 0 ? thread_bits : usual_bits};
  spread.across_bits = spread.thread_bits;
  lay_out_patches(problem, setting, spread, kernel);
  const bool widens = output_bytes_of(problem, setting) > problem.element_bytes;
  fit_spread(kernel.layout.walk.size, 2, widens ? 4 : 3, spread);
  lay_out_patches(problem, setting, spread, kernel);
}

/// A small tensor is quickest in one wave of threads. A large one needs about 32 bytes in flight in each.
int turns_for(const Problem& problem, const Device& device, int width, bool in_order) {
  const int64_t turns_in_one_wave = divide_up(problem.elements / width, 512 * device.multiprocessors);
  if (problem.elements / width <= 64 * device.multiprocessors) return 1;
  if (turns_in_one_wave <= 4 || !in_order) return 4;
  if (problem.element_bytes == 16 && turns_in_one_wave <= 8) return 8;
  if (problem.element_bytes == 16) return is_small(problem, device) ? 2 : 1;
  return width > 4 && !is_small(problem, device) ? 2 : 4;
}

void plan_gather(const Problem& problem, const Setting& setting, const Reading& reading, uint32_t thread_bits,
                 DirectKernel& kernel) {
  const bool small = is_small(problem, setting.device);
  const bool same_fastest = reading.by_input[0] == 0;
  const bool small_blocks = small && (!reading.in_order || problem.bytes() <= setting.device.multiprocessors << 14);
  const uint32_t own_bits = small_blocks ? 7 : 8;
  Spread spread{.thread_bits = thread_bits != 0 ? thread_bits : own_bits, .breaks_words = !small};
  spread.across_bits = spread.thread_bits;
  if (!reading.in_order) {
    spread.down_axis = reading.by_input[same_fastest ? 1 : 0];
  } else if (reading.broadcast > 0 && !small && problem.axes[0].extent >= 256 &&
             problem.axes[0].extent * problem.element_bytes % 16 == 0) {
    spread.down_axis = reading.broadcast;
    spread.down_first = problem.axes[0].extent * problem.element_bytes > setting.device.cache_bytes / 8;
  }
  lay_out_gather(problem, setting, spread, kernel);
  const uint32_t width = kernel.layout.width;
  spread.turns = turns_for(problem, setting.device, static_cast<int>(width), reading.in_order);
  if (spread.down_axis >= 0) {
    // A warp stores a sector of aligned words to each row, or a longer piece where the rows may be unaligned.
    uint32_t lane_bits = small ? 4 : 5;
    if (problem.element_bytes >= 8) lane_bits = 3;
    if (width > 1) lane_bits = 2;
    if (same_fastest) lane_bits = 4;
    if (reading.in_order) lane_bits = 5;
    const Spot size = kernel.layout.walk.size;
    fit_spread({static_cast<uint32_t>(divide_up(size.across, width)), size.down}, lane_bits,
               reading.in_order ? 7 : lane_bits + (width > 1 || same_fastest ? 1 : 0), spread);
    spread.turns_down =
        size.down >> (spread.thread_bits - spread.across_bits) > size.across / width >> spread.across_bits;
  }
  lay_out_gather(problem, setting, spread, kernel);
}

}  // namespace

bool is_small(const Problem& problem, const Device& device) { return problem.bytes() <= device.cache_bytes / 2; }

bool wants_tiles(const Problem& problem, const Setting& setting) {
  const auto reading = reading_of(problem, setting);
  const int64_t size = problem.element_bytes;
  const bool small = is_small(problem, setting.device);
  // So few elements are gathered before a tile's tables are made.
  const bool in_words = problem.rank > 0 && size <= 4 && problem.axes[0].extent % 8 == 0;
  if (small && problem.elements <= (in_words ? 8192 : 3072) * setting.device.multiprocessors) return false;
  if (reading.input_run < sector_bytes || reading.output_run < sector_bytes) return false;
  // A tile loads the ends of rows with gaps an element at a time.
  if (!problem.dense_input && reading.by_input[0] == 0 && reading.input_run < 128) return false;
  if (!reading.in_order) return (!small && setting.work != Work::common) || !patches_pay(problem, setting, reading);
  if (small || reading.broadcast >= 0 || reading.input_run < 1024 || setting.work == Work::common) return false;
  if (setting.work == Work::other) return size < 8;
  return size < 16 || reading.by_input[0] != 0 || problem.axes[0].extent * size < 256;
}

void plan_direct(const Problem& problem, const Setting& setting, DirectKernel& kernel, uint32_t thread_bits) {
  const auto reading = reading_of(problem, setting);
  if (patches_pay(problem, setting, reading)) return plan_patches(problem, setting, thread_bits, kernel);
  plan_gather(problem, setting, reading, thread_bits, kernel);
}

double direct_cost(const Problem& problem, Direct kind) {
  // Memory gives 64 bytes at a time, so short gaps are read too, and a repeated input only once.
  constexpr int64_t fetch_bytes = 64;
  const auto by_input = input_order(problem);
  int64_t run = problem.element_bytes;
  double runs = 1;
  for (int index = 0; index < problem.rank; ++index) {
    const auto& axis = problem.axes[by_input[index]];
    if (runs == 1 && std::abs(axis.in) < run + fetch_bytes) {
      run += (axis.extent - 1) * std::abs(axis.in);
    } else if (axis.in != 0) {
      runs *= static_cast<double>(axis.extent);
    }
  }
  const double read = runs * static_cast<double>(round_up(run, fetch_bytes)) / static_cast<double>(problem.bytes());
  const double instructions = kind == Direct::elements ? 3.2 / static_cast<double>(problem.element_bytes) : 0;
  return std::max(1.03 * (read + 1) / 2, instructions);
}

}  // namespace axisflip::detail
