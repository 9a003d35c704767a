// Statistics that a few outliers do not move.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace gpuvet {

/// Of at least one value. Of an even number it is the upper of the middle two, and so always one that was seen.
inline double median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// The MAD.
inline double median_deviation(std::vector<double> values, double middle) {
  for (auto& value : values) value = std::abs(value - middle);
  return median(std::move(values));
}

/// Of at least one value.
inline double upper_quartile(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() * 3 / 4];
}

}  // namespace gpuvet
