#include "direct_choice.hpp"

#include <algorithm>
#include <cstdlib>

#include "direct_tuning.hpp"
#include "gather.hpp"
#include "square.hpp"
#include "tile.hpp"

namespace axisflip::detail {
namespace {

/// Whether the tensor is too small for the tiles' better use of DRAM to count.
bool suits_direct(const Problem& problem, const Setting& setting) {
  const int64_t caches = problem.element_bytes == 1 ? 1 : direct_tuning.patch_caches;
  return mean_bytes(problem, setting) <= caches * setting.device.cache_bytes;
}

/// Whether a conversion shrinks the output's fastest axis from a sector or more to half of one.
bool narrows_to_half_sectors(const Problem& problem, const Setting& setting) {
  const int64_t output_bytes = output_bytes_of(problem, setting);
  return output_bytes < problem.element_bytes && problem.axes[0].extent * output_bytes == sector_bytes / 2;
}

/// Patches whose columns do not start on sectors would write those in parts.
bool patches_pay(const Problem& problem, const Setting& setting, const Reading& reading) {
  if (reading.in_order || !suits_patches(problem, setting) || narrows_to_half_sectors(problem, setting)) return false;
  const auto& fastest = problem.axes[reading.by_input[0]];
  const int64_t output_bytes = output_bytes_of(problem, setting);
  const int64_t column_bytes = fastest.out / problem.element_bytes * output_bytes;
  const int64_t shortest = std::min(fastest.extent * problem.element_bytes, problem.axes[0].extent * output_bytes);
  const bool small = is_small(problem, setting);
  if (small ? shortest >= 2 * sector_bytes : !setting.moves_bits() && shortest >= direct_tuning.long_row_bytes)
    return true;
  if (small && problem.element_bytes <= 2) return column_bytes % sector_bytes == 0 || column_bytes == sector_bytes / 2;
  return column_bytes % sector_bytes == 0 && shortest >= sector_bytes;
}

/// How many squares a transposition takes; 0 if they do not pay.
int64_t squares_for(const Problem& problem, const Setting& setting, const Reading& reading, bool has_patches) {
  const int64_t size = problem.element_bytes;
  if (reading.in_order || reading.by_input[0] == 0 || size > 8) return 0;
  const Axis& across = problem.axes[0];
  const Axis& down = problem.axes[reading.by_input[0]];
  if (std::abs(down.in) != size || across.out != size) return 0;
  const int64_t squares = problem.elements / across.extent / down.extent * divide_up(across.extent, square_side) *
                          divide_up(down.extent, square_side);
  const int64_t places = squares * square_side * square_side;
  const double fill = static_cast<double>(problem.elements) / static_cast<double>(places);
  if (is_small(problem, setting)) {
    const int64_t few =
        setting.moves_bits() ? direct_tuning.few_square_places : direct_tuning.few_converted_square_places;
    return !has_patches && fill >= direct_tuning.least_square_fill && places <= few * setting.device.multiprocessors
               ? squares
               : 0;
  }
  // Wide elements fill whole cache lines on both sides, which DRAM likes better than a patch's short pieces.
  const bool suits = has_patches ? size >= 4 : size == 8 && !setting.moves_bits();
  return suits && fill >= direct_tuning.least_large_square_fill && fits_a_walk(problem) ? squares : 0;
}

/// The direct kernels that are faster than a gather. Squares are the faster of the two, but a batch cannot have them.
struct BetterKernels {
  bool patches;
  int64_t squares;

  BetterKernels(const Problem& problem, const Setting& setting, const Reading& reading)
      : patches(patches_pay(problem, setting, reading)), squares(squares_for(problem, setting, reading, patches)) {}
};

/// Whether a gather would store whole words, which halves its instructions or better.
bool gathers_words(const Problem& problem, const Setting& setting, const Reading& reading) {
  if (!fits_a_walk(problem)) return false;
  DirectKernel kernel;
  plan_gather(problem, setting, reading, Launch::alone, false, kernel);
  return kernel.kind == Direct::words;
}

/// For a tensor with a long contiguous axis on both sides, which a warp could read in the output's order.
bool wants_tiles_in_order(const Problem& problem, const Setting& setting, const Reading& reading) {
  const int64_t size = problem.element_bytes;
  const bool same_fastest = reading.by_input[0] == 0;
  if (reading.broadcast >= 0 || reading.input_run < direct_tuning.shortest_in_order_run_bytes) return false;
  if (has_few(problem, setting, direct_tuning.few_elements_in_order) || in_vectors(problem, setting)) return false;
  if (const int64_t row = gapped_row_of(problem, setting))
    return row * std::max<int64_t>(size, 4) >= direct_tuning.shortest_gapped_output_bytes;
  // A tile would write each of an output's short rows in parts.
  if (reading.output_run < std::min(problem.bytes(), direct_tuning.shortest_in_order_run_bytes)) return false;
  // A gather finds the repeats of overlapping windows in the L1 cache.
  if (size > 1 && problem.input.end - problem.input.begin < problem.bytes()) return false;
  const int64_t output_bytes = output_bytes_of(problem, setting);
  const bool has_short_sliced_rows =
      same_fastest && !problem.dense_input && reading.input_run < direct_tuning.long_gapped_row_bytes;
  if (has_short_sliced_rows && output_bytes < size && gathers_words(problem, setting, reading)) return false;
  if (size < 4) {
    // Words keep up with DRAM only if they are widened to whole vectors.
    const bool keeps_up = same_fastest ? output_bytes == 4 : is_small(problem, setting);
    return !keeps_up || !gathers_words(problem, setting, reading);
  }
  if (is_small(problem, setting) || (!setting.moves_bits() && !same_fastest)) return false;
  if (size < chunk_bytes || !same_fastest) return true;
  return is_huge(problem, setting) && problem.axes[0].extent * size < direct_tuning.long_row_bytes;
}

/// For a transposition that has neither patches nor squares.
bool gather_beats_tiles(const Problem& problem, const Setting& setting, const Reading& reading) {
  const int64_t size = problem.element_bytes;
  const bool small = is_small(problem, setting);
  if (small && in_vectors(problem, setting)) return true;
  if (small && keeps_pixels(problem, reading)) return gathers_words(problem, setting, reading);
  if (size > 4 || problem.axes[0].extent % 8 != 0) return false;
  if (small && narrows_to_half_sectors(problem, setting)) return true;
  if (reading.splits_channels) {
    const bool few_converted = !setting.moves_bits() && has_few(problem, setting, direct_tuning.few_elements_in_order);
    if (size > 1 ? suits_direct(problem, setting) : few_converted) return true;
  }
  return has_few(problem, setting, direct_tuning.few_elements_in_words);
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

bool wants_tiles(const Problem& problem, const Setting& setting) {
  if (has_few(problem, setting, direct_tuning.few_elements)) return false;
  const auto reading = reading_of(problem, setting);
  if (reading.input_run < sector_bytes || reading.output_run < sector_bytes) return false;
  if (!problem.dense_input && reading.by_input[0] == 0 && reading.input_run < direct_tuning.shortest_gapped_row_bytes)
    return false;
  if (reading.in_order) return wants_tiles_in_order(problem, setting, reading);
  const BetterKernels better(problem, setting, reading);
  if (better.patches) return setting.moves_bits() && !suits_direct(problem, setting);
  return better.squares == 0 && !gather_beats_tiles(problem, setting, reading);
}

bool is_faster_alone(const Problem& problem, const Setting& setting) {
  if (wants_tiles(problem, setting)) return true;
  const BetterKernels better(problem, setting, reading_of(problem, setting));
  return better.patches ? !is_small(problem, setting) : better.squares > 0;
}

void plan_direct(const Problem& problem, const Setting& setting, DirectKernel& kernel, Launch launch) {
  if (const auto vectors = in_vectors(problem, setting)) {
    const auto& [joined, widened] = *vectors;
    plan_gather(joined, widened, reading_of(joined, widened), launch, true, kernel);
  } else {
    const auto reading = reading_of(problem, setting);
    const BetterKernels better(problem, setting, reading);
    if (better.squares > 0 && launch == Launch::alone) {
      const bool are_few = better.squares <= direct_tuning.single_squares * setting.device.multiprocessors;
      lay_out_squares(problem, are_few ? 1 : 2, kernel);
    } else if (better.patches) {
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
    if (runs == 1 && std::abs(axis.in) < run + direct_tuning.fetch_bytes) {
      run += (axis.extent - 1) * std::abs(axis.in);
    } else if (axis.in != 0) {
      runs *= static_cast<double>(axis.extent);
    }
  }
  const double read =
      runs * static_cast<double>(round_up(run, direct_tuning.fetch_bytes)) / static_cast<double>(problem.bytes());
  const double instructions =
      kind == Direct::elements ? direct_tuning.single_byte_cost / static_cast<double>(problem.element_bytes) : 0;
  return std::max(direct_tuning.traffic_cost * (read + 1) / 2, instructions);
}

}  // namespace axisflip::detail
