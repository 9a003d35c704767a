// Thresholds as shares of a reference, and the status that a value gets against them.
#pragma once

#include "model/finding.hpp"
#include "model/result.hpp"

namespace gpuvet::verdict {

/// The shares of some yardstick under which a measurement warns and fails.
struct Tolerance {
  double warn_below = 0, fail_below = 0;
  constexpr Tolerance of(double whole) const { return {warn_below * whole, fail_below * whole}; }
};

/// Beside a peer or an earlier run. Memory and vector rates repeat within 1%.
constexpr Tolerance steady_tolerance{0.93, 0.85};
/// What the power cap bounds follows each chip's leakage and cooling.
constexpr Tolerance power_bound_tolerance{0.90, 0.75};
/// Copies over PCIe and between GPUs meet the traffic of the whole host. Healthy links have differed by 20%.
constexpr Tolerance link_tolerance{0.75, 0.60};
/// A virtual machine's host link against an earlier run, when the host may have been less busy. A healthy link has
/// fallen to 58% within minutes.
constexpr Tolerance virtual_link_tolerance{0.55, 0.45};
/// For a measurement with no physical expectation.
constexpr Tolerance noisy_tolerance{0.33, 0};

/// Against an earlier run. Another kernel or firmware keeps a little more of the host's memory for itself, and Azure's
/// health checks allow as much. No link should lose a lane or any of its rate, and one CPU of a thousand counts.
constexpr Tolerance host_memory_tolerance{0.95, 0.95}, link_capacity_tolerance{1, 1}, cpu_count_tolerance{0.999, 0};

/// History format 1 stores only the first share of a tolerance, so no two of these may have the same.
inline constexpr std::array tolerances_over_time{steady_tolerance,      power_bound_tolerance,   link_tolerance,
                                                 host_memory_tolerance, link_capacity_tolerance, cpu_count_tolerance,
                                                 virtual_link_tolerance};

/// For a count or a nominal rate, which has no noise.
constexpr Tolerance any_shortfall{1, 0};

/// Overclocking and rounding explain a measurement a fifth over its peak, and no more.
constexpr double impossible_share = 1.5;

inline Status status_for(double value, Tolerance thresholds) {
  if (value < thresholds.fail_below) return Status::fail;
  return value < thresholds.warn_below ? Status::warn : Status::pass;
}

/// With thresholds at these shares of the peak.
inline Expectation expectation_of(double peak, std::string basis, Tolerance shares,
                                  std::optional<double> ceiling = {}) {
  return {peak, std::move(basis), shares.warn_below * peak, shares.fail_below * peak, ceiling};
}

inline Status status_for(double value, const Expectation& expected) {
  return status_for(value, Tolerance{expected.warn_below, expected.fail_below.value_or(0)});
}

/// Of a measurement that did not pass.
inline Severity severity_of(Status status) { return status == Status::fail ? Severity::fail : Severity::warn; }
inline Status status_of(Severity severity) {
  return std::array{Status::pass, Status::warn, Status::fail}.at(static_cast<std::size_t>(severity));
}

}  // namespace gpuvet::verdict
