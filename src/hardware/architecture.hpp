// What one multiprocessor of each architecture does in a clock.
#pragma once

#include <optional>
#include <string_view>

namespace gpuvet {

struct ClockRate {
  /// A multiply-add counts as two.
  double operations = 0;
  /// An unconfirmed rate is shown, and never fails a GPU.
  bool confirmed = true;
};

/// `type` is a metric of compute.vector or compute.tensor. The product's name tells apart parts that share a compute
/// capability. Empty where the rate is not known.
std::optional<ClockRate> vector_rate(int capability, std::string_view product, std::string_view type);
std::optional<ClockRate> tensor_rate(int capability, std::string_view product, std::string_view type);

/// Whether `word` is a whole word of the name, so that L40 does not match L40S.
bool product_is(std::string_view product, std::string_view word);

}  // namespace gpuvet
