#pragma once

#include <algorithm>
#include <vector>

namespace gpuvet {

/// Of at least one value. Of an even number it is the upper of the middle two, and so always one that was seen.
inline double median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace gpuvet
