#include "direct_choice.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>

#include "direct_tuning.hpp"
#include "gather.hpp"
#include "square.hpp"
#include "tile.hpp"

namespace axisflip::detail {
namespace {

constexpr const DirectTuning& tuning = direct_tuning;

int64_t mean_bytes(const Problem& problem, const Setting& setting) {
  return problem.mean_bytes(output_bytes_of(problem, setting));
}

/// Whether the tensor stays in the L2 cache.
bool is_small(const Problem& problem, const Setting& setting) {
  return setting.device.caches(mean_bytes(problem, setting));
}

/// Whether a small tensor has at most `limit` elements for each SM.
bool has_few(const Problem& problem, const Setting& setting, int64_t limit) {
  if (problem.rank > static_cast<int>(DigitMap::unrolled_axes)) limit /= tuning.high_rank_divisor;
  return is_small(problem, setting) && problem.elements <= limit * setting.device.multiprocessors;
}

bool is_huge(const Problem& problem, const Setting& setting) {
  return cache_hint_for(mean_bytes(problem, setting), setting.device) == CacheHint::evict_last;
}

bool is_tiny(const Problem& problem, const Device& device) {
  return problem.bytes() <= device.multiprocessors * tuning.tiny_bytes;
}

/// How the input lies, as seen in the output's order.
struct Reading {
  std::array<int, max_axes> by_input;
  /// The place of the first axis that repeats the input; -1 for none.
  int broadcast = -1;
  /// The bytes that are contiguous on each side. The input's axes may overlap.
  int64_t input_run, output_run;
  /// Whether a warp that follows the output's order uses most of each sector that it loads.
  bool in_order = true;
  /// Whether the output's fastest axis takes one of a few interleaved values, such as a channel of each pixel.
  bool splits_channels = false;
};

/// Whether the axes from `first` cover enough of the input, with its repeats, before their order differs on the two
/// sides.
bool runs_in_order(const Problem& problem, const Reading& reading, int first) {
  int64_t bytes = problem.element_bytes;
  int64_t repeats = 1;
  for (int place = first, index = 0; place < problem.rank && bytes * repeats < tuning.in_order_bytes; ++place) {
    const auto& axis = problem.axes[place];
    if (axis.in == 0) {
      repeats *= axis.extent;
    } else if (reading.by_input[index++] == place) {
      bytes = axis.extent * std::abs(axis.in);
    } else {
      break;
    }
  }
  return bytes * repeats >= tuning.in_order_bytes;
}

Reading reading_of(const Problem& problem, const Setting& setting) {
  const int64_t size = problem.element_bytes;
  const auto& axes = problem.axes;
  Reading reading{.by_input = input_order(problem), .input_run = size, .output_run = size};
  for (int index = 0; index < problem.rank; ++index) {
    const auto& next = axes[reading.by_input[index]];
    if (next.in > 0 && next.in <= reading.input_run) reading.input_run += (next.extent - 1) * next.in;
    if (axes[index].out == reading.output_run) reading.output_run *= axes[index].extent;
    if (axes[index].in == 0 && reading.broadcast < 0) reading.broadcast = index;
  }
  if (problem.rank < 2 || runs_in_order(problem, reading, 0)) return reading;
  const int64_t stride = std::abs(axes[0].in);
  reading.splits_channels = stride > size && stride <= tuning.pixel_channels * size;
  const bool to_planes = stride < tuning.pixel_channels * size && axes[0].extent >= tuning.plane_pixels &&
                         axes[0].extent * stride <= setting.device.cache_bytes / tuning.cache_fraction &&
                         has_few(problem, setting, tuning.few_elements);
  const bool several_planes =
      axes[0].extent <= tuning.small_planes && is_small(problem, setting) && !suits_patches(problem, setting);
  const bool from_planes = (axes[0].extent <= tuning.planes || several_planes) && runs_in_order(problem, reading, 1);
  reading.in_order = to_planes || from_planes;
  return reading;
}

/// Patches whose columns do not start on sectors would write those in parts.
bool patches_pay(const Problem& problem, const Setting& setting, const Reading& reading) {
  if (reading.in_order || !suits_patches(problem, setting)) return false;
  const auto& fastest = problem.axes[reading.by_input[0]];
  const int64_t output_bytes = output_bytes_of(problem, setting);
  const int64_t column_bytes = fastest.out / problem.element_bytes * output_bytes;
  const int64_t shortest = std::min(fastest.extent * problem.element_bytes, problem.axes[0].extent * output_bytes);
  const bool small = is_small(problem, setting);
  if (small ? shortest >= 2 * sector_bytes : !setting.moves_bits() && shortest >= tuning.long_row_bytes) return true;
  if (small && problem.element_bytes <= 2) return column_bytes % sector_bytes == 0 || column_bytes == sector_bytes / 2;
  return column_bytes % sector_bytes == 0 && shortest >= sector_bytes;
}

/// How many squares a transposition takes; 0 if they do not pay.
int64_t squares_for(const Problem& problem, const Setting& setting, const Reading& reading) {
  const int64_t size = problem.element_bytes;
  if (reading.in_order || reading.by_input[0] == 0 || size > 8) return 0;
  const Axis& across = problem.axes[0];
  const Axis& down = problem.axes[reading.by_input[0]];
  if (std::abs(down.in) != size || across.out != size) return 0;
  const int64_t squares = problem.elements / across.extent / down.extent * divide_up(across.extent, square_side) *
                          divide_up(down.extent, square_side);
  const int64_t places = squares * square_side * square_side;
  const double fill = static_cast<double>(problem.elements) / static_cast<double>(places);
  const bool has_patches = patches_pay(problem, setting, reading);
  if (is_small(problem, setting)) {
    const int64_t few = setting.moves_bits() ? tuning.few_square_places : tuning.few_converted_square_places;
    return !has_patches && fill >= tuning.least_square_fill && places <= few * setting.device.multiprocessors ? squares
                                                                                                              : 0;
  }
  // Wide elements fill whole cache lines on both sides, which DRAM likes better than a patch's short pieces.
  const bool suits = has_patches ? size >= 4 : size == 8 && !setting.moves_bits();
  return suits && fill >= tuning.least_large_square_fill && fits_a_walk(problem) ? squares : 0;
}

/// For a tensor with a long contiguous axis on both sides, which a warp could read in the output's order.
bool wants_tiles_in_order(const Problem& problem, const Setting& setting, const Reading& reading) {
  const int64_t size = problem.element_bytes;
  const bool same_fastest = reading.by_input[0] == 0;
  if (reading.broadcast >= 0 || reading.input_run < tuning.shortest_in_order_run_bytes) return false;
  if (has_few(problem, setting, tuning.few_elements_in_order) || in_vectors(problem, setting)) return false;
  // A tile would write each of an output's short rows in parts.
  if (reading.output_run < std::min(problem.bytes(), tuning.shortest_in_order_run_bytes)) return false;
  // A gather finds the repeats of overlapping windows in the L1 cache.
  if (size > 1 && problem.input.end - problem.input.begin < problem.bytes()) return false;
  if (size < 4) return true;
  if (is_small(problem, setting) || (!setting.moves_bits() && !same_fastest)) return false;
  if (size < chunk_bytes || !same_fastest) return true;
  return is_huge(problem, setting) && problem.axes[0].extent * size < tuning.long_row_bytes;
}

/// A warp and a block as near to the preferred ones as leaves few threads idle. `size` counts threads.
void fit_spread(Spot size, uint32_t lane_bits, uint32_t across_bits, Spread& spread) {
  const auto busy = [](uint32_t extent, uint32_t bits) {
    return extent / static_cast<double>(((extent - 1) | ((1U << bits) - 1)) + 1);
  };
  const auto apart = [](uint32_t one, uint32_t other) { return std::max(one, other) - std::min(one, other); };
  double best = 0;
  for (uint32_t across = 0; across <= spread.thread_bits; ++across) {
    const uint32_t down = spread.thread_bits - across;
    const uint32_t lane = std::clamp(lane_bits, warp_bits - std::min(warp_bits, down), std::min(warp_bits, across));
    const double distance =
        tuning.lane_bit_cost * apart(lane, lane_bits) + tuning.across_bit_cost * apart(across, across_bits);
    const double score = busy(size.across, across) * busy(size.down, down) / (1 + distance);
    if (score <= best) continue;
    best = score;
    spread.lane_bits = lane;
    spread.across_bits = across;
  }
}

void plan_patches(const Problem& problem, const Setting& setting, Launch launch, DirectKernel& kernel) {
  const bool has_room = setting.device.caches(2 * mean_bytes(problem, setting));
  auto block = has_room ? tuning.small_patches : tuning.large_patches;
  if (is_tiny(problem, setting.device)) block = tuning.tiny_patches;
  Spread spread{.thread_bits = block.thread_bits};
  if (launch == Launch::batched) spread.thread_bits = batch_thread_bits;
  spread.across_bits = spread.thread_bits;
  lay_out_patches(problem, setting, spread, kernel);
  fit_spread(kernel.walk.size, block.lane_bits, block.across_bits, spread);
  lay_out_patches(problem, setting, spread, kernel);
}

int turns_for(const Problem& problem, const Setting& setting, int width, const Reading& reading, Launch launch) {
  const int64_t words_per_sm = problem.elements / width / setting.device.multiprocessors;
  const int64_t word_bytes = width * std::max(problem.element_bytes, output_bytes_of(problem, setting));
  const bool single = width == 1 && word_bytes < 8;
  // The batch kernel has many registers, and so fewer threads to keep memory busy. Its tensors also add up.
  if (launch == Launch::batched) return words_per_sm <= tuning.one_turn_batched_words ? 1 : 4;
  if (words_per_sm <= (single ? tuning.one_turn_elements : tuning.one_turn_words)) return 1;
  if (words_per_sm <= (single ? tuning.two_turn_elements : tuning.two_turn_words)) return 2;
  if (!reading.in_order || word_bytes < chunk_bytes || reading.broadcast >= 0) return 4;
  // More loads in flight than memory needs only scatter its accesses.
  if (is_small(problem, setting)) return 2;
  return !setting.device.has_fast_memory() || (width == 1 && setting.moves_bits() && is_huge(problem, setting)) ? 1 : 2;
}

uint32_t lane_bits_for(const Problem& problem, const Reading& reading, uint32_t width, bool small) {
  if (reading.in_order) return warp_bits;
  if (reading.by_input[0] == 0) return tuning.kept_axis_lane_bits;
  if (reading.splits_channels && width > 1 && problem.element_bytes == 1) return tuning.plane_lane_bits;
  if (width > 1) return tuning.word_lane_bits;
  if (problem.element_bytes >= 8) return tuning.wide_element_lane_bits;
  return small ? tuning.small_element_lane_bits : tuning.element_lane_bits;
}

void plan_gather(const Problem& problem, const Setting& setting, const Reading& reading, Launch launch, bool vectors,
                 DirectKernel& kernel) {
  const bool small = is_small(problem, setting);
  const bool same_fastest = reading.by_input[0] == 0;
  Spread spread{.thread_bits = tuning.gather_block_bits,
                .breaks_words = !small,
                .wraps_words = !reading.in_order || !has_few(problem, setting, tuning.unbroken_elements),
                .vectors = vectors};
  if (launch == Launch::batched) spread.thread_bits = batch_thread_bits;
  spread.across_bits = spread.thread_bits;
  const auto& row = problem.axes[0];
  if (!reading.in_order) {
    spread.down_axis = reading.by_input[same_fastest ? 1 : 0];
  } else if (reading.broadcast > 0 && !small && row.extent >= tuning.shortest_broadcast_row &&
             row.extent * problem.element_bytes % chunk_bytes == 0) {
    spread.down_axis = reading.broadcast;
    spread.down_first = row.extent * problem.element_bytes > setting.device.cache_bytes / tuning.cache_fraction;
  }
  lay_out_gather(problem, setting, spread, kernel);
  const uint32_t width = kernel.width;
  spread.turns = turns_for(problem, setting, static_cast<int>(width), reading, launch);
  if (spread.down_axis >= 0) {
    const uint32_t lane_bits = lane_bits_for(problem, reading, width, small);
    uint32_t across_bits = lane_bits + (width > 1 || same_fastest ? 1 : 0);
    if (reading.in_order) across_bits = tuning.in_order_across_bits;
    const Spot size = kernel.walk.size;
    fit_spread({static_cast<uint32_t>(divide_up(size.across, width)), size.down}, lane_bits, across_bits, spread);
    spread.turns_down =
        size.down >> (spread.thread_bits - spread.across_bits) > size.across / width >> spread.across_bits;
  }
  lay_out_gather(problem, setting, spread, kernel);
}

}  // namespace

std::optional<Vectors> in_vectors(const Problem& problem, const Setting& setting) {
  if (setting.moves_bits() || problem.rank == 0) return std::nullopt;
  const int64_t size = problem.element_bytes;
  const int width = vector_width(size, setting.output_bytes);
  if (width == 1 || problem.axes[0].in != size || problem.axes[0].out != size) return std::nullopt;
  const int64_t alignment = std::min({width * size, setting.pointers.input, output_alignment_of(problem, setting)});
  Vectors joined{in_widest_units(problem, alignment), setting};
  if (joined.problem.element_bytes != width * size) return std::nullopt;
  joined.setting.output_bytes *= width;
  return joined;
}

CacheHint cache_hint_for(int64_t tensor_bytes, const Device& device) {
  const double caches =
      static_cast<double>(tensor_bytes) / static_cast<double>(std::max<int64_t>(1, device.cache_bytes));
  if (caches >= tuning.evict_last_from) return CacheHint::evict_last;
  const bool output_can_stay = caches >= tuning.evict_first_from && caches < tuning.evict_first_to;
  return output_can_stay ? CacheHint::evict_first : CacheHint::normal;
}

bool wants_tiles(const Problem& problem, const Setting& setting) {
  const int64_t size = problem.element_bytes;
  const bool in_words = problem.rank > 0 && size <= 4 && problem.axes[0].extent % 8 == 0;
  if (has_few(problem, setting, tuning.few_elements)) return false;
  const auto reading = reading_of(problem, setting);
  if (reading.input_run < sector_bytes || reading.output_run < sector_bytes) return false;
  if (!problem.dense_input && reading.by_input[0] == 0 && reading.input_run < tuning.shortest_gapped_row_bytes)
    return false;
  if (reading.in_order) return wants_tiles_in_order(problem, setting, reading);
  const int64_t patch_bytes = setting.device.cache_bytes * (size == 1 ? 1 : tuning.patch_caches);
  const bool suits_direct = mean_bytes(problem, setting) <= patch_bytes;
  if (patches_pay(problem, setting, reading)) return setting.moves_bits() && !suits_direct;
  if (squares_for(problem, setting, reading) > 0) return false;
  if (in_words && reading.splits_channels && size > 1 && suits_direct) return false;
  return !in_words || !has_few(problem, setting, tuning.few_elements_in_words);
}

bool is_faster_alone(const Problem& problem, const Setting& setting) {
  if (wants_tiles(problem, setting)) return true;
  const auto reading = reading_of(problem, setting);
  if (patches_pay(problem, setting, reading)) return !is_small(problem, setting);
  return squares_for(problem, setting, reading) > 0;
}

void plan_direct(const Problem& problem, const Setting& setting, DirectKernel& kernel, Launch launch) {
  if (const auto vectors = in_vectors(problem, setting)) {
    const auto& [joined, widened] = *vectors;
    plan_gather(joined, widened, reading_of(joined, widened), launch, true, kernel);
  } else {
    const auto reading = reading_of(problem, setting);
    if (const int64_t squares = launch == Launch::alone ? squares_for(problem, setting, reading) : 0) {
      lay_out_squares(problem, squares <= tuning.single_squares * setting.device.multiprocessors ? 1 : 2, kernel);
    } else if (patches_pay(problem, setting, reading)) {
      plan_patches(problem, setting, launch, kernel);
    } else {
      plan_gather(problem, setting, reading, launch, false, kernel);
    }
  }
  kernel.hint = cache_hint_for(mean_bytes(problem, setting), setting.device);
}

double direct_cost(const Problem& problem, Direct kind) {
  // Short gaps are read too, and a repeated input only once.
  const auto by_input = input_order(problem);
  int64_t run = problem.element_bytes;
  double runs = 1;
  for (int index = 0; index < problem.rank; ++index) {
    const auto& axis = problem.axes[by_input[index]];
    if (runs == 1 && std::abs(axis.in) < run + tuning.fetch_bytes) {
      run += (axis.extent - 1) * std::abs(axis.in);
    } else if (axis.in != 0) {
      runs *= static_cast<double>(axis.extent);
    }
  }
  const double read =
      runs * static_cast<double>(round_up(run, tuning.fetch_bytes)) / static_cast<double>(problem.bytes());
  const double instructions =
      kind == Direct::elements ? tuning.single_byte_cost / static_cast<double>(problem.element_bytes) : 0;
  return std::max(tuning.traffic_cost * (read + 1) / 2, instructions);
}

}  // namespace axisflip::detail
