// Is a measurement worse than those of its peers? Every rule that asks this uses this class, whether the peers are the
// GPUs of a server, pairs of GPUs, NICs, NUMA nodes or whole machines.
#pragma once

#include "base/statistics.hpp"
#include "verdict/core/tolerance.hpp"

namespace gpuvet::verdict {

/// The median suits a group in which few members are slow. Where one slow member lowers several results, as a node does
/// for each of its pairs, most results can be low, and the upper quartile is safer.
enum class Reference { median, upper_quartile };

class Peers {
 public:
  explicit Peers(std::vector<double> values = {}, Reference statistic = Reference::median)
      : values_(std::move(values)) {
    if (!values_.empty()) typical_ = statistic == Reference::median ? median(values_) : upper_quartile(values_);
  }

  const std::vector<double>& values() const { return values_; }
  /// 0 for an empty group.
  double typical() const { return typical_; }
  /// The median absolute deviation (MAD) from the typical value.
  double spread() const { return values_.empty() ? 0 : median_deviation(values_, typical_); }

  /// `tolerance` is in shares of the typical value. With no peers, nothing is worse than they are.
  Status status(double value, Tolerance tolerance, Better better = Better::higher) const {
    if (typical_ <= 0) return Status::pass;
    return status_for(better == Better::higher ? value / typical_ : typical_ / value, tolerance);
  }

 private:
  std::vector<double> values_;
  double typical_ = 0;
};

}  // namespace gpuvet::verdict
