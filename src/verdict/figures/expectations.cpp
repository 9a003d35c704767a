#include "verdict/figures/expectations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "hardware/gpus.hpp"
#include "model/topology.hpp"
#include "verdict/links/collective.hpp"
#include "verdict/links/pcie.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {
namespace {

// Shares of the peak. The lowest healthy copy known is 79%, on an A100.
constexpr Tolerance memory_floors{0.75, 0.65};
// Healthy GPUs reach 92% in vector work, 62% in tensor work, and 45% in INT8, which libraries tune less.
constexpr Tolerance vector_floors{0.85, 0.70}, tensor_floors{0.55, 0.40}, int8_floors{0.35, 0.25};
// Shares of what the built-in kernel reached on one card. Where it is not measured, only a gross loss counts.
constexpr Tolerance built_in_floors{0.80, 0.60}, unmeasured_built_in_floors{0.25, 0.08},
    tcgen05_built_in_floors{0.08, 0.03};
// Healthy links give 78% or more.
constexpr Tolerance pcie_floors{0.62, 0.50};
// Other tenants share the host's side of the link.
constexpr Tolerance virtual_pcie_floors{0.52, 0.45};

// Clear of the noise, and of a 10% loss.
constexpr double measured_floor = 0.94;

// HBM has pins of its own for ECC. GDDR, on a bus of 512 bits at most, spends an eighth of its bandwidth on it.
constexpr int widest_gddr_bits = 512;
constexpr double gddr_ecc_share = 0.875;

// Shares of the highest clock. The recorded H100 held 100% in vector work and 80% in tensor work.
constexpr Tolerance measured_vector_clock{0.92, 0.60}, measured_tensor_clock{0.55, 0.40};
// Boost clocks vary with the card, and a T4's base clock is 37% of its highest.
constexpr Tolerance free_clock{0.60, 0.40}, clock_near_the_cap{0.45, 0.40}, capped_clock{0.25, 0.15};
// Above this share the power cap has cost nothing.
constexpr double full_clock_share = 0.97;

// A rate that is not confirmed may be a quarter of the true one.
constexpr double unconfirmed_impossible_share = 6;
// The widest PCIe link. The one that was read may be idle, or made up.
constexpr int newest_pcie_generation = 6, widest_pcie_lanes = 16;

// Copies and collectives between GPUs meet the traffic of the whole host.
constexpr Tolerance between_gpus_tolerance{0.75, 0.60};

Expectation with_floors(double peak, std::string basis, Tolerance floors, bool confirmed = true) {
  return {peak, std::move(basis), peak * floors.warn_below,
          confirmed ? std::optional(peak * floors.fail_below) : std::nullopt,
          peak * (confirmed ? impossible_share : unconfirmed_impossible_share)};
}

std::optional<Expectation> expect_memory(const Gpu& gpu) {
  const auto& cuda = *gpu.cuda;
  if (!cuda.peak_bandwidth_gb_per_s.known()) return std::nullopt;
  // Some drivers give the bus of HBM with its spare stacks.
  const auto known_bits = model_of(gpu).bus_bits > widest_gddr_bits ? model_of(gpu).bus_bits : 0;
  const auto bits = known_bits > 0 ? std::min<std::int64_t>(known_bits, cuda.bus_bits) : cuda.bus_bits;
  auto peak = *cuda.peak_bandwidth_gb_per_s * static_cast<double>(bits) / static_cast<double>(cuda.bus_bits);
  auto basis = fmt::format("{} MHz x {} bits", cuda.memory_clock_mhz, bits);
  if (gpu.mig && cuda.bus_bits >= gpu.memory.bus_bits.value_or(0)) {
    // CUDA gave the whole card's bus, or that cannot be told. A slice has the same share of it as of the memory.
    if (gpu.mig->card_memory_bytes.value_or(0) <= 0 || !gpu.memory.bus_bits.known()) return std::nullopt;
    peak *= static_cast<double>(cuda.global_memory_bytes) / static_cast<double>(*gpu.mig->card_memory_bytes);
    basis += ", the slice's share";
  }
  if (cuda.ecc && cuda.bus_bits <= widest_gddr_bits && !gpu.mig) {
    peak *= gddr_ecc_share;
    basis += ", less ECC";
  }
  return with_floors(peak, basis, memory_floors, !gpu.mig);
}

/// The built-in kernel's warp-wide instructions reach only a part of the rate of Hopper, and less of its successors'.
Expectation expect_built_in(const Gpu& gpu, const Metric& metric, double peak, const std::string& basis,
                            bool confirmed) {
  const auto architecture = architecture_of(gpu);
  const double share = architecture.built_in.of(metric.name);
  const bool half_precision = metric.name == "fp16" || metric.name == "bf16";
  if (architecture.needs_tcgen05) return with_floors(peak, basis, tcgen05_built_in_floors, confirmed && half_precision);
  if (share == 0) return with_floors(peak, basis, unmeasured_built_in_floors, confirmed);
  return with_floors(peak, fmt::format("{}; the built-in kernel reaches {:.0f}% of it", basis, 100 * share),
                     {share * built_in_floors.warn_below, share * built_in_floors.fail_below}, confirmed);
}

std::optional<Expectation> expect_compute(const Gpu& gpu, const Result& result, const Metric& metric, bool tensor) {
  const auto rate = tensor ? architecture_of(gpu).tensor.of(metric.name) : architecture_of(gpu).vector.of(metric.name);
  const auto clock = clock_under_load(result, metric);
  if (rate.operations == 0 || !clock) return std::nullopt;
  const auto basis =
      fmt::format("{} a clock x {} SMs x {:.0f} MHz", rate.operations, gpu.cuda->multiprocessors, *clock);
  const double peak = rate.operations * gpu.cuda->multiprocessors * *clock / 1e6;
  if (metric.is_built_in()) return expect_built_in(gpu, metric, peak, basis, rate.confirmed);
  const auto floors = !tensor ? vector_floors : metric.name == "int8" ? int8_floors : tensor_floors;
  return with_floors(peak, basis, floors, rate.confirmed);
}

/// Two-way, pageable and shared rates vary too much between healthy hosts.
bool is_one_way_pinned(const Metric& metric) { return metric.name == "to_device" || metric.name == "to_host"; }

std::optional<Expectation> expect_host_link(const Node& node, const Gpu& gpu, const Result& result,
                                            const Metric& metric) {
  if (!is_one_way_pinned(metric) || !has_plain_pcie(node, gpu)) return std::nullopt;
  const auto link = narrowest_link(node, result);
  if (!link) return std::nullopt;
  auto expected =
      with_floors(link->gb_per_s(), "PCIe " + link->text(), node.host.bare_metal() ? pcie_floors : virtual_pcie_floors);
  expected.ceiling = pcie_gb_per_s(newest_pcie_generation, widest_pcie_lanes);
  return expected;
}

}  // namespace

bool knows_architecture(const Gpu& gpu) { return architecture_of(gpu).capability != 0; }

std::optional<double> clock_under_load(const Result& result, const Metric& metric) {
  if (metric.clock_mhz) return metric.clock_mhz;
  if (result.telemetry && result.telemetry->sm_clock_mhz.known()) return result.telemetry->sm_clock_mhz->mean;
  return std::nullopt;
}

std::optional<Expectation> expect(const Node& node, const Gpu& gpu, const Result& result, const Metric& metric) {
  // A virtual GPU gets a share of the card's time that nothing here can see.
  if (!knows_architecture(gpu) || gpu.virtual_gpu.value_or(false) || metric.is_point()) return std::nullopt;
  const auto peak = policy_of(result).peak;
  if (peak == Peak::none) return std::nullopt;
  if (peak == Peak::host_link) return expect_host_link(node, gpu, result, metric);
  auto expected = peak == Peak::memory ? expect_memory(gpu) : expect_compute(gpu, result, metric, peak == Peak::tensor);
  if (const auto& measured = model_of(gpu).measured; expected && measured && !gpu.mig && peak != Peak::tensor) {
    const double share = peak == Peak::memory ? measured->memory.of(metric.name) : measured->vector.of(metric.name);
    expected->warn_below = std::max(expected->warn_below, measured_floor * share * expected->peak);
  }
  return expected;
}

double highest_clock(const Gpu& gpu) {
  return static_cast<double>(gpu.clocks.sm_max_mhz.value_or(gpu.cuda.known() ? gpu.cuda->clock_mhz : 0));
}

bool is_power_bound(const Report& report, const Gpu& gpu, const Result& result, const Metric& metric) {
  if (clock_under_load(result, metric).value_or(0) > full_clock_share * highest_clock(gpu)) return false;
  // The flag and the power both lag, so any check may show them.
  const auto all = results_of(report, gpu);
  const auto flagged = [](const Result* any) {
    return any->telemetry && any->telemetry->share(ClockEvent::sw_power_cap) > 0;
  };
  return std::ranges::any_of(all, flagged) && std::ranges::any_of(all, [&](const Result* any) {
           return any->telemetry &&
                  (!any->telemetry->power_w.known() ||
                   any->telemetry->power_w->max >= capped_power_share * gpu.power.limit_w.value_or(0));
         });
}

Tolerance clock_floors(const Report& report, const Gpu& gpu, const Result& result, const Metric& metric) {
  const bool tensor = policy_of(result).peak == Peak::tensor;
  if (!gpu.mig && model_of(gpu).measured && !is_limit_lowered(gpu))
    return tensor ? measured_tensor_clock : measured_vector_clock;
  const bool bound = is_power_bound(report, gpu, result, metric);
  if (tensor || (bound && result.telemetry && result.telemetry->share(ClockEvent::sw_power_cap) > 0))
    return capped_clock;
  return bound ? clock_near_the_cap : free_clock;
}

Tolerance sibling_tolerance(const Report& report, const Gpu& gpu, const Result& result, const Metric& metric) {
  const auto& policy = policy_of(result);
  if (metric.is_point() || (policy.peak == Peak::host_link && !is_one_way_pinned(metric))) return noisy_tolerance;
  return policy.peak == Peak::vector && is_power_bound(report, gpu, result, metric) ? power_bound_tolerance
                                                                                    : policy.siblings;
}

std::optional<Tolerance> repeat_tolerance(const Report& report, const Result& result, const Metric& metric) {
  if (result.rehearsal || metric.better != Better::higher || metric.value.value_or(0) <= 0 ||
      metric.verification.value_or(Verification{}).wrong > 0 ||
      (metric.expected && metric.expected->rules_out(*metric.value)))
    return std::nullopt;
  if ((policy_of(result).figures == Figures::pairs && metric.name == "bandwidth") || is_large_all_reduce(metric))
    return between_gpus_tolerance;
  const Gpu* gpu = result.gpus.size() == 1 ? report.node.find_gpu(result.gpus.front()) : nullptr;
  if (gpu == nullptr) return std::nullopt;
  const auto tolerance = sibling_tolerance(report, *gpu, result, metric);
  return tolerance.fail_below > 0 ? std::optional(tolerance) : std::nullopt;
}

}  // namespace gpuvet::verdict
