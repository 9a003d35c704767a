#include "traits.hpp"

#include <algorithm>
#include <cstdlib>

#include "direct_tuning.hpp"

namespace axisflip::detail {
namespace {

/// Whether the axes from `first` cover enough of the input, with its repeats, before their order differs on the two
/// sides.
bool runs_in_order(const Problem& problem, const Reading& reading, int first) {
  int64_t bytes = problem.element_bytes;
  int64_t repeats = 1;
  for (int place = first, index = 0; place < problem.rank && bytes * repeats < direct_tuning.in_order_bytes; ++place) {
    const auto& axis = problem.axes[place];
    if (axis.in == 0) {
      repeats *= axis.extent;
    } else if (reading.by_input[index++] == place) {
      bytes = axis.extent * std::abs(axis.in);
    } else {
      break;
    }
  }
  return bytes * repeats >= direct_tuning.in_order_bytes;
}

}  // namespace

int64_t mean_bytes(const Problem& problem, const Setting& setting) {
  return problem.mean_bytes(output_bytes_of(problem, setting));
}

bool is_small(const Problem& problem, const Setting& setting) {
  return setting.device.caches(mean_bytes(problem, setting));
}

bool has_few(const Problem& problem, const Setting& setting, int64_t limit) {
  if (problem.rank > static_cast<int>(DigitMap::unrolled_axes)) limit /= direct_tuning.high_rank_divisor;
  return is_small(problem, setting) && problem.elements <= limit * setting.device.multiprocessors;
}

bool is_huge(const Problem& problem, const Setting& setting) {
  return cache_hint_for(mean_bytes(problem, setting), setting.device) == CacheHint::evict_last;
}

CacheHint cache_hint_for(int64_t tensor_bytes, const Device& device) {
  const double caches =
      static_cast<double>(tensor_bytes) / static_cast<double>(std::max<int64_t>(1, device.cache_bytes));
  if (caches >= direct_tuning.evict_last_from) return CacheHint::evict_last;
  const bool output_can_stay = caches >= direct_tuning.evict_first_from && caches < direct_tuning.evict_first_to;
  return output_can_stay ? CacheHint::evict_first : CacheHint::normal;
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
  reading.splits_channels = stride > size && stride <= direct_tuning.pixel_channels * size;
  const bool to_planes = stride < direct_tuning.pixel_channels * size && axes[0].extent >= direct_tuning.plane_pixels &&
                         axes[0].extent * stride <= setting.device.cache_bytes / direct_tuning.cache_fraction &&
                         has_few(problem, setting, direct_tuning.few_elements);
  const bool several_planes =
      axes[0].extent <= direct_tuning.small_planes && is_small(problem, setting) && !suits_patches(problem, setting);
  const bool from_planes =
      (axes[0].extent <= direct_tuning.planes || several_planes) && runs_in_order(problem, reading, 1);
  reading.in_order = to_planes || from_planes;
  return reading;
}

bool keeps_pixels(const Problem& problem, const Reading& reading) {
  return reading.by_input[0] == 0 && problem.axes[0].extent * problem.element_bytes < direct_tuning.pixel_bytes;
}

}  // namespace axisflip::detail
