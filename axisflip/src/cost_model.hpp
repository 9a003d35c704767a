// Predicts the time of a tile kernel, so that the planner can choose the fastest tiling.
#pragma once

#include <initializer_list>

#include "tile_shape.hpp"

namespace axisflip::detail {

/// What the model's terms are multiplied by. None is negative.
namespace weight {
enum : size_t {
  // Memory's time, as a multiple of a copy's.
  base,
  input_block,
  output_block,
  split_fetch,
  short_input,
  short_output,
  partial_sector,
  shared_sector,
  partial_word,
  overlap,
  idle_words,
  tile_size,
  crowding,
  // A block's instructions.
  chunk,
  word,
  element,
  table_lookup,
  patch,
  patch_row,
  input_row,
  output_row,
  column,
  column_axis,
  row_end,
  thread,
  locating,
  idle_warps,
  // A block's waits, which only other blocks can fill.
  latency,
  axis_latency,
  store_latency,
  count
};
}  // namespace weight
using Weights = std::array<double, weight::count>;

/// Elements of one and two bytes are bound by other things than wider ones, and so have weights of their own.
constexpr bool is_narrow(int64_t element_bytes) { return element_bytes < 4; }
struct Model {
  Weights narrow, wide;
  const Weights& for_size(int64_t element_bytes) const { return is_narrow(element_bytes) ? narrow : wide; }
};

struct NamedWeight {
  size_t name;
  double narrow, wide;
};
constexpr Model model_of(std::initializer_list<NamedWeight> weights) {
  Model model{};
  for (const auto& [name, narrow, wide] : weights) {
    model.narrow[name] = narrow;
    model.wide[name] = wide;
  }
  return model;
}

constexpr std::array<int, 4> thread_choices{128, 256, 384, max_threads};

/// The time of a large transposition with this tile and its threads, as a multiple of a plain copy's.
double tile_cost(const TileSpace& space, const TileShape& shape, const Device& device, const Weights& weights);

/// The least such cost by the fitted weights. It sets the tile's threads, and gives up, with infinity, on a tile that
/// cannot cost less than `to_beat`.
double weigh_tile(const TileSpace& space, TileShape& shape, const Device& device, double to_beat);

/// From that multiple to seconds, for a tensor of any size.
double predict_seconds(double cost, int64_t bytes, const Device& device);

}  // namespace axisflip::detail
