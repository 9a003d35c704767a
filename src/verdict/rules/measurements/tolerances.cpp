// How far a measurement may fall beside a peer's, or an earlier run's.
#include "verdict/rules/links/collective.hpp"
#include "verdict/rules/links/pcie.hpp"
#include "verdict/rules/measurements/expectations.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::verdict {
namespace {

/// In a virtual machine, one healthy GPU's copies to the host have ranged from 24 to 54 GB/s within minutes.
bool is_steady_host_copy(const Node& node, const Metric& metric) {
  return is_one_way_pinned(metric) && !(metric.name == "to_host" && node.host.in_virtual_machine());
}

}  // namespace

Tolerance peer_tolerance(const Report& report, const Gpu& gpu, const Result& result, const Metric& metric) {
  const auto& policy = policy_of(result);
  if (metric.is_point() || (policy.peak == Peak::host_link && !is_steady_host_copy(report.node, metric)))
    return noisy_tolerance;
  return policy.peak == Peak::vector && is_power_bound(report, gpu, result, metric) ? power_bound_tolerance
                                                                                    : policy.peer_tolerance;
}

std::optional<Tolerance> repeat_tolerance(const Report& report, const Result& result, const Metric& metric) {
  if (result.rehearsal || metric.better != Better::higher || metric.value.value_or(-1) < 0 ||
      metric.wrong_values() > 0 || metric.is_impossible())
    return std::nullopt;
  if ((policy_of(result).metrics_of == MetricsOf::pairs && metric.name == "bandwidth") || is_large_all_reduce(metric))
    return link_tolerance;
  const Gpu* gpu = only_gpu(report.node, result);
  if (gpu == nullptr || is_kept_from_numa_node(report.node, *gpu, result)) return std::nullopt;
  const auto tolerance = peer_tolerance(report, *gpu, result, metric);
  if (tolerance.fail_below <= 0) return std::nullopt;
  const bool shares_host = policy_of(result).peak == Peak::host_link && report.node.host.in_virtual_machine();
  return shares_host ? virtual_link_tolerance : tolerance;
}

}  // namespace gpuvet::verdict
