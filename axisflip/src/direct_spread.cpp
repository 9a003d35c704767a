#include "direct_spread.hpp"

#include <algorithm>

#include "direct_tuning.hpp"
#include "tile.hpp"

namespace axisflip::detail {
namespace {

bool is_tiny(const Problem& problem, const Device& device) {
  return problem.bytes() <= device.multiprocessors * direct_tuning.tiny_bytes;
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
    const double distance = direct_tuning.lane_bit_cost * apart(lane, lane_bits) +
                            direct_tuning.across_bit_cost * apart(across, across_bits);
    const double score = busy(size.across, across) * busy(size.down, down) / (1 + distance);
    if (score <= best) continue;
    best = score;
    spread.lane_bits = lane;
    spread.across_bits = across;
  }
}

int turns_for(const Problem& problem, const Setting& setting, int width, const Reading& reading, Launch launch) {
  const int64_t words_per_sm = problem.elements / width / setting.device.multiprocessors;
  const int64_t word_bytes = width * std::max(problem.element_bytes, output_bytes_of(problem, setting));
  const bool single = width == 1 && word_bytes < 8;
  // The batch kernel has many registers, and so fewer threads to keep memory busy. Its tensors also add up.
  if (launch == Launch::batched) return words_per_sm <= direct_tuning.one_turn_batched_words ? 1 : 4;
  if (words_per_sm <= (single ? direct_tuning.one_turn_elements : direct_tuning.one_turn_words)) return 1;
  if (words_per_sm <= (single ? direct_tuning.two_turn_elements : direct_tuning.two_turn_words)) return 2;
  if (!reading.in_order || word_bytes < chunk_bytes || reading.broadcast >= 0 || setting.has_terms) return 4;
  // More loads in flight than memory needs only scatter its accesses.
  if (is_small(problem, setting)) return 2;
  return !setting.device.has_fast_memory() || (width == 1 && setting.moves_bits() && is_huge(problem, setting)) ? 1 : 2;
}

uint32_t lane_bits_for(const Problem& problem, const Reading& reading, uint32_t width, bool small) {
  if (reading.in_order) return warp_bits;
  if (reading.by_input[0] == 0 && (width == 1 || !keeps_pixels(problem, reading)))
    return direct_tuning.kept_axis_lane_bits;
  if (reading.splits_channels && width > 1 && problem.element_bytes == 1) return direct_tuning.plane_lane_bits;
  if (width > 1) return direct_tuning.word_lane_bits;
  if (problem.element_bytes >= 8) return direct_tuning.wide_element_lane_bits;
  return small ? direct_tuning.small_element_lane_bits : direct_tuning.element_lane_bits;
}

}  // namespace

void plan_patches(const Problem& problem, const Setting& setting, Launch launch, DirectKernel& kernel) {
  auto block = is_small(problem, setting) || problem.element_bytes <= 2 ? direct_tuning.usual_patches
                                                                        : direct_tuning.large_patches;
  if (is_tiny(problem, setting.device)) block = direct_tuning.tiny_patches;
  Spread spread{.thread_bits = block.thread_bits};
  if (launch == Launch::batched) spread.thread_bits = batch_thread_bits;
  spread.across_bits = spread.thread_bits;
  lay_out_patches(problem, setting, spread, kernel);
  fit_spread(kernel.walk.size, block.lane_bits, block.across_bits, spread);
  lay_out_patches(problem, setting, spread, kernel);
}

void plan_gather(const Problem& problem, const Setting& setting, const Reading& reading, Launch launch, bool vectors,
                 DirectKernel& kernel) {
  const bool small = is_small(problem, setting);
  const bool same_fastest = reading.by_input[0] == 0;
  Spread spread{.thread_bits = direct_tuning.gather_block_bits,
                .breaks_words = !small,
                .wraps_words = !reading.in_order || !has_few(problem, setting, direct_tuning.unbroken_elements),
                .vectors = vectors};
  if (launch == Launch::batched) spread.thread_bits = batch_thread_bits;
  spread.across_bits = spread.thread_bits;
  const auto& row = problem.axes[0];
  if (!reading.in_order) {
    spread.down_axis = reading.by_input[same_fastest ? 1 : 0];
  } else if (reading.broadcast > 0 && !small && row.extent >= direct_tuning.shortest_broadcast_row &&
             row.extent * problem.element_bytes % chunk_bytes == 0) {
    spread.down_axis = reading.broadcast;
    spread.down_first = row.extent * problem.element_bytes > setting.device.cache_bytes / direct_tuning.cache_fraction;
  }
  lay_out_gather(problem, setting, spread, kernel);
  const uint32_t width = kernel.width;
  spread.turns = turns_for(problem, setting, static_cast<int>(width), reading, launch);
  if (spread.down_axis >= 0) {
    const uint32_t lane_bits = lane_bits_for(problem, reading, width, small);
    uint32_t across_bits = lane_bits + (width > 1 || same_fastest ? 1 : 0);
    if (reading.in_order) across_bits = direct_tuning.in_order_across_bits;
    const Spot size = kernel.walk.size;
    fit_spread({static_cast<uint32_t>(divide_up(size.across, width)), size.down}, lane_bits, across_bits, spread);
    spread.turns_down =
        size.down >> (spread.thread_bits - spread.across_bits) > size.across / width >> spread.across_bits;
  }
  lay_out_gather(problem, setting, spread, kernel);
}

}  // namespace axisflip::detail
