#include "verdict/figures/expectations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "hardware/architecture.hpp"
#include "verdict/links/collective.hpp"
#include "verdict/links/pcie.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {
namespace {

constexpr Tolerance memory_floors{0.75, 0.65};
constexpr Tolerance vector_floors{0.85, 0.70};
constexpr Tolerance tensor_floors{0.55, 0.40};
constexpr Tolerance int8_floors{0.35, 0.25};
constexpr Tolerance built_in_floors{0.80, 0.60};
constexpr Tolerance unmeasured_built_in_floors{0.25, 0.08};
constexpr Tolerance blackwell_built_in_floors{0.08, 0.03};
constexpr Tolerance pcie_floors{0.62, 0.50};
// Other tenants share the host's side of the link.
constexpr Tolerance virtual_pcie_floors{0.52, 0.45};

/// The share of the peak that a model reaches when healthy.
struct MeasuredShare {
  std::string_view model, check, metric;
  double share;
};

// Sources: examples/h100.json and examples/h200.json.
constexpr auto measured_shares = std::to_array<MeasuredShare>({
    {"NVIDIA H100 80GB HBM3", "memory.bandwidth", "read", 0.957},
    {"NVIDIA H100 80GB HBM3", "memory.bandwidth", "write", 0.985},
    {"NVIDIA H100 80GB HBM3", "memory.bandwidth", "copy", 0.905},
    {"NVIDIA H100 80GB HBM3", "memory.bandwidth", "triad", 0.917},
    {"NVIDIA H100 80GB HBM3", "compute.vector", "fp64", 0.99},
    {"NVIDIA H100 80GB HBM3", "compute.vector", "fp32", 0.99},
    {"NVIDIA H100 80GB HBM3", "compute.vector", "fp16", 0.985},
    {"NVIDIA H100 80GB HBM3", "compute.vector", "int32", 0.99},
    {"NVIDIA H200", "memory.bandwidth", "read", 0.959},
    {"NVIDIA H200", "memory.bandwidth", "write", 0.978},
    {"NVIDIA H200", "memory.bandwidth", "copy", 0.89},
    {"NVIDIA H200", "memory.bandwidth", "triad", 0.913},
    {"NVIDIA H200", "compute.vector", "fp64", 0.99},
    {"NVIDIA H200", "compute.vector", "fp32", 0.99},
    {"NVIDIA H200", "compute.vector", "fp16", 0.985},
    {"NVIDIA H200", "compute.vector", "int32", 0.99},
});
// Clear of the noise, and of a 10% loss.
constexpr double measured_floor = 0.94;

struct BuiltInShare {
  std::string_view metric;
  double share;
};

// Source: examples/h100-built-in.json.
constexpr auto hopper_built_in_shares =
    std::to_array<BuiltInShare>({{"fp64", 0.46}, {"tf32", 0.37}, {"fp16", 0.52}, {"bf16", 0.52}, {"int8", 0.38}});

Expectation with_floors(double peak, std::string basis, Tolerance floors, bool confirmed = true) {
  return {peak, std::move(basis), peak * floors.warn_below,
          confirmed ? std::optional(peak * floors.fail_below) : std::nullopt};
}

std::optional<Expectation> expect_memory(const Gpu& gpu) {
  const auto& cuda = *gpu.cuda;
  if (!cuda.peak_bandwidth_gb_per_s.known()) return std::nullopt;
  // Early drivers gave the B200 an 8192-bit bus.
  const auto bits = cuda.bus_bits == 8192 && product_is(gpu.name.value_or(""), "B200") ? 7680 : cuda.bus_bits;
  auto peak = *cuda.peak_bandwidth_gb_per_s * static_cast<double>(bits) / static_cast<double>(cuda.bus_bits);
  auto basis = fmt::format("{} MHz x {} bits", cuda.memory_clock_mhz, bits);
  if (gpu.mig && cuda.bus_bits >= gpu.memory.bus_bits.value_or(0)) {
    // CUDA gave the whole card's bus, or that cannot be told. A slice has the same share of it as of the memory.
    if (gpu.mig->card_memory_bytes.value_or(0) <= 0 || !gpu.memory.bus_bits.known()) return std::nullopt;
    peak *= static_cast<double>(cuda.global_memory_bytes) / static_cast<double>(*gpu.mig->card_memory_bytes);
    basis += ", the slice's share";
  }
  // HBM has pins of its own for ECC. GDDR, on a bus of 512 bits at most, spends bandwidth on it.
  if (cuda.ecc && cuda.bus_bits <= 512 && !gpu.mig) {
    peak *= 0.875;
    basis += ", less ECC";
  }
  return with_floors(peak, basis, memory_floors, !gpu.mig);
}

/// The built-in kernel's warp-wide instructions reach only a part of the rate of Hopper, and less of its successors'.
Expectation expect_built_in(const Gpu& gpu, const Metric& metric, double peak, const std::string& basis,
                            bool confirmed) {
  const auto* row = std::ranges::find(hopper_built_in_shares, metric.name, &BuiltInShare::metric);
  if (gpu.cuda->major == 10 || gpu.cuda->major == 11)
    return with_floors(peak, basis, blackwell_built_in_floors, confirmed && metric.name.ends_with("16"));
  if (gpu.cuda->major != 9 || row == hopper_built_in_shares.end())
    return with_floors(peak, basis, unmeasured_built_in_floors, confirmed);
  return with_floors(peak, fmt::format("{}; the built-in kernel reaches {:.0f}% of it", basis, 100 * row->share),
                     {row->share * built_in_floors.warn_below, row->share * built_in_floors.fail_below}, confirmed);
}

std::optional<Expectation> expect_compute(const Gpu& gpu, const Result& result, const Metric& metric, bool tensor) {
  const auto rate = (tensor ? tensor_rate : vector_rate)(gpu.cuda->capability(), gpu.name.value_or(""), metric.name);
  const auto clock = clock_under_load(result, metric);
  if (!rate || !clock) return std::nullopt;
  const auto basis =
      fmt::format("{} a clock x {} SMs x {:.0f} MHz", rate->operations, gpu.cuda->multiprocessors, *clock);
  const double peak = rate->operations * gpu.cuda->multiprocessors * *clock / 1e6;
  if (metric.is_built_in()) return expect_built_in(gpu, metric, peak, basis, rate->confirmed);
  const auto floors = !tensor ? vector_floors : metric.name == "int8" ? int8_floors : tensor_floors;
  return with_floors(peak, basis, floors, rate->confirmed);
}

/// Two-way, pageable and shared rates vary too much between healthy hosts.
bool is_one_way_pinned(const Metric& metric) { return metric.name == "to_device" || metric.name == "to_host"; }

std::optional<Expectation> expect_host_link(const Node& node, const Gpu& gpu, const Result& result,
                                            const Metric& metric) {
  if (!is_one_way_pinned(metric) || !has_plain_pcie(node, gpu)) return std::nullopt;
  const auto link = narrowest_link(node, result);
  if (!link) return std::nullopt;
  return with_floors(link->gb_per_s(), "PCIe " + link->text(),
                     node.host.bare_metal() ? pcie_floors : virtual_pcie_floors);
}

}  // namespace

bool knows_architecture(const Gpu& gpu) {
  return gpu.cuda.known() && vector_rate(gpu.cuda->capability(), gpu.name.value_or(""), "fp32");
}

std::optional<double> clock_under_load(const Result& result, const Metric& metric) {
  if (metric.clock_mhz) return metric.clock_mhz;
  if (result.telemetry && result.telemetry->sm_clock_mhz.known()) return result.telemetry->sm_clock_mhz->mean;
  return std::nullopt;
}

std::optional<Expectation> expect(const Node& node, const Gpu& gpu, const Result& result, const Metric& metric) {
  // A virtual GPU gets a share of the card's time that nothing here can see.
  if (!knows_architecture(gpu) || gpu.virtual_gpu.value_or(false) || metric.is_point()) return std::nullopt;
  std::optional<Expectation> expected;
  if (result.check == "memory.bandwidth") expected = expect_memory(gpu);
  if (result.check == "compute.vector") expected = expect_compute(gpu, result, metric, false);
  if (result.check == "compute.tensor") expected = expect_compute(gpu, result, metric, true);
  if (result.check == "link.host") expected = expect_host_link(node, gpu, result, metric);

  for (const auto& row : measured_shares) {
    if (expected && !gpu.mig && row.model == gpu.name.value_or("") && row.check == result.check &&
        row.metric == metric.name) {
      expected->warn_below = std::max(expected->warn_below, measured_floor * row.share * expected->peak);
    }
  }
  return expected;
}

double highest_clock(const Gpu& gpu) {
  return static_cast<double>(gpu.clocks.sm_max_mhz.value_or(gpu.cuda.known() ? gpu.cuda->clock_mhz : 0));
}

bool is_power_bound(const Report& report, const Gpu& gpu, const Result& result, const Metric& metric) {
  if (clock_under_load(result, metric).value_or(0) > 0.97 * highest_clock(gpu)) return false;
  // The flag and the power both lag, so any check may show them.
  const auto all = results_of(report, gpu);
  const auto flagged = [](const Result* any) {
    return any->telemetry && any->telemetry->share(ClockEvent::sw_power_cap) > 0;
  };
  return std::ranges::any_of(all, flagged) && std::ranges::any_of(all, [&](const Result* any) {
           return any->telemetry && (!any->telemetry->power_w.known() ||
                                     any->telemetry->power_w->max >= 0.7 * gpu.power.limit_w.value_or(0));
         });
}

Tolerance clock_floors(const Report& report, const Gpu& gpu, const Result& result, const Metric& metric) {
  const bool tensor = result.check == "compute.tensor";
  if (!gpu.mig && std::ranges::count(measured_shares, gpu.name.value_or(""), &MeasuredShare::model) > 0) {
    // The recorded H100 held 100% in vector work and 80% in tensor work, at its default power limit.
    if (!is_limit_lowered(gpu)) return tensor ? Tolerance{0.55, 0.40} : Tolerance{0.92, 0.60};
  }
  // A T4's base clock is 37% of its highest.
  const bool bound = is_power_bound(report, gpu, result, metric);
  if (tensor || (bound && result.telemetry && result.telemetry->share(ClockEvent::sw_power_cap) > 0))
    return {0.25, 0.15};
  return {bound ? 0.45 : 0.60, 0.40};
}

Tolerance sibling_tolerance(const Report& report, const Gpu& gpu, const Result& result, const Metric& metric) {
  constexpr Tolerance tight{0.93, 0.85};
  constexpr Tolerance power_bound{0.90, 0.75};
  constexpr Tolerance host_link{0.75, 0.60};
  if (metric.is_point()) return noisy_tolerance;
  if (result.check == "memory.bandwidth") return tight;
  if (result.check == "compute.vector") return is_power_bound(report, gpu, result, metric) ? power_bound : tight;
  if (result.check == "compute.tensor" || result.check == "burn") return power_bound;
  if (result.check == "link.host" && is_one_way_pinned(metric)) return host_link;
  return noisy_tolerance;
}

std::optional<Tolerance> repeat_tolerance(const Report& report, const Result& result, const Metric& metric) {
  if (result.rehearsal || metric.better != Better::higher || metric.value.value_or(0) <= 0 ||
      metric.verification.value_or(Verification{}).wrong > 0)
    return std::nullopt;
  if ((result.check == "link.peer" && metric.name == "bandwidth") || is_large_all_reduce(metric))
    return Tolerance{0.75, 0.60};
  const Gpu* gpu = result.gpus.size() == 1 ? report.node.find_gpu(result.gpus.front()) : nullptr;
  if (gpu == nullptr) return std::nullopt;
  const auto tolerance = sibling_tolerance(report, *gpu, result, metric);
  return tolerance.fail_below > 0 ? std::optional(tolerance) : std::nullopt;
}

}  // namespace gpuvet::verdict
