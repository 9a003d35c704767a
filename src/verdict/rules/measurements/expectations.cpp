#include "verdict/rules/measurements/expectations.hpp"
#include <fmt/format.h>
#include <cmath>
#include "hardware/reach.hpp"
#include "model/occupancy.hpp"
#include "model/topology.hpp"
#include "verdict/rules/links/pcie.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::verdict {

namespace {

// Shares of the lowest result that was published for healthy GPUs of the class.
constexpr Tolerance below_published{0.97, 0.80}, below_published_tensor{0.95, 0.62};
// The same for a model that is not in the GPU database, whose class is a guess.
constexpr double unlisted_share = 0.9;
// Clear of the noise, and of a 10% loss.
constexpr double measured_threshold_share = 0.94;

// Shares of the peak at the clock that the GPU chose. Healthy GPUs reach 92% in vector work, which few have published
// for FP16 and INT32.
constexpr Tolerance vector_thresholds{0.88, 0.70}, rare_vector_thresholds{0.85, 0.70};
// Libraries tune these types less. INT8 is known at 45%.
constexpr Tolerance rare_tensor_thresholds{0.55, 0.40}, int8_thresholds{0.35, 0.25};
// A rate that is not confirmed may be half the true one, or a quarter. It never fails a GPU.
constexpr Tolerance unconfirmed_thresholds{0.35, 0};
constexpr double unconfirmed_impossible_share = 6;
// Shares of what the built-in kernel reached on one card. Where it is not measured, only a gross loss counts.
constexpr Tolerance built_in_thresholds{0.80, 0.60}, unmeasured_built_in_thresholds{0.25, 0.08},
    tcgen05_built_in_thresholds{0.08, 0.03};
// FP8 and TF32 draw more power than FP16, and so run at a lower clock. A desktop takes some of the GPU's time.
constexpr double other_type_share = 0.9, desktop_share = 0.8;
// A GPU that is hot through holds a lower clock: the recorded H100 burns at 80% of its rate at the quick level.
constexpr double sustained_share = 0.8;
// The burn's FP32 GEMM should reach this much of the share that its BF16 GEMM should.
constexpr double sustained_vector_share = 0.65;
// Leakage takes its part of a lowered power limit first, so the rate falls faster than the limit.
constexpr double lowered_limit_exponent = 1.5;

// Healthy links give 74% or more.
constexpr Tolerance pcie_thresholds{0.66, 0.50};
// Other tenants share a virtual machine's host. On a busy one, a healthy H100 has given 49% to the device and 38% to
// the host. A link of half the rate gives at most 43% each way, so the copies to the device still show it.
constexpr Tolerance virtual_to_device_thresholds{0.45, 0.38}, virtual_to_host_thresholds{0.33, 0.25};
// A healthy GH200 gives 65%. No measurement of a GB200's is at hand.
constexpr Tolerance c2c_thresholds{0.55, 0.35};
// The widest PCIe link. The one that was read may be idle, or made up.
constexpr int newest_pcie_generation = 6, widest_pcie_lanes = 16;

Expectation with_thresholds(const Gpu& gpu, double peak, std::string basis, Tolerance thresholds,
                            bool confirmed = true) {
  return {peak,
          std::move(basis),
          peak * thresholds.warn_below,
          confirmed && thresholds.fail_below > 0 ? std::optional(peak * thresholds.fail_below) : std::nullopt,
          peak * (confirmed ? impossible_share : unconfirmed_impossible_share),
          confirmed && model_of(gpu).known() ? ThresholdSource::published : ThresholdSource::architecture};
}

std::optional<Expectation> expect_memory(const Gpu& gpu, const std::string& kind) {
  const auto& cuda = *gpu.cuda;
  const auto& model = model_of(gpu);
  // Some drivers give the bus of HBM with its spare stacks.
  const auto bits =
      model.bus_bits > widest_gddr_bits ? std::min<std::int64_t>(model.bus_bits, cuda.bus_bits) : cuda.bus_bits;
  double peak = model.memory_gb_per_s;
  std::string basis = "its data sheet";
  // Of memory that is shared with the host, the attributes give the data rate as the clock.
  if (!cuda.integrated && cuda.peak_bandwidth_gb_per_s.known() && cuda.bus_bits > 0) {
    peak = *cuda.peak_bandwidth_gb_per_s * static_cast<double>(bits) / static_cast<double>(cuda.bus_bits);
    basis = fmt::format("{} MHz x {} bits", cuda.memory_clock_mhz, bits);
  }
  if (gpu.mig && cuda.bus_bits >= gpu.memory.bus_bits.value_or(0)) {
    // CUDA gave the whole card's bus, or that cannot be told. A slice has the same share of it as of the memory.
    if (gpu.mig->card_memory_bytes.value_or(0) <= 0 || !gpu.memory.bus_bits.known()) return std::nullopt;
    peak *= static_cast<double>(cuda.global_memory_bytes) / static_cast<double>(*gpu.mig->card_memory_bytes);
    basis += ", this MIG instance's share";
  }
  const double least =
      memory_reach(model, static_cast<int>(gpu.mig ? gpu.memory.bus_bits.value_or(bits) : bits), cuda.ecc)
          .least.of(kind);
  if (peak <= 0 || least == 0) return std::nullopt;
  return with_thresholds(
      gpu, peak, basis,
      below_published.of(least * (model.known() ? 1 : unlisted_share) * (drives_desktop(gpu) ? unlisted_share : 1)),
      !gpu.mig);
}

/// The built-in kernel's warp-wide instructions reach only a part of the rate of Hopper, and less of its successors'.
Expectation expect_built_in(const Gpu& gpu, const Metric& metric, double peak, const std::string& basis,
                            bool confirmed) {
  const auto architecture = architecture_of(gpu);
  const double share = architecture.built_in.of(metric.name);
  const bool half_precision = metric.name == "fp16" || metric.name == "bf16";
  auto expected = with_thresholds(gpu, peak, basis, unmeasured_built_in_thresholds, confirmed);
  if (architecture.needs_tcgen05) {
    expected = with_thresholds(gpu, peak, basis, tcgen05_built_in_thresholds, confirmed && half_precision);
  } else if (share > 0) {
    expected =
        with_thresholds(gpu, peak, fmt::format("{}; the built-in kernel reaches {:.0f}% of it", basis, 100 * share),
                        built_in_thresholds.of(share), confirmed);
  }
  expected.source =
      share > 0 && measured_shares_of(gpu) != nullptr ? ThresholdSource::measured : ThresholdSource::architecture;
  return expected;
}

/// The share of its peak at the boost clock that a GPU should reach in long GEMMs.
double tensor_rate_share(const Gpu& gpu) {
  const double limit = is_limit_lowered(gpu) ? *gpu.power.limit_w / *gpu.power.default_limit_w : 1;
  return tensor_reach(model_of(gpu)).rate * std::pow(limit, lowered_limit_exponent) *
         (drives_desktop(gpu) ? desktop_share : 1);
}

/// A setting, or a laptop's battery, is no failure.
bool can_fail_by_its_clock(const Gpu& gpu) { return !is_limit_lowered(gpu) && !model_of(gpu).is_mobile(); }

/// Two thresholds: on the work in each clock, and on the measurement itself, whatever clock the GPU chose.
Expectation expect_tensor(const Gpu& gpu, const std::string& type, double peak, const std::string& basis,
                          double clock) {
  const auto& model = model_of(gpu);
  const bool common = type == "fp16" || type == "bf16" || type == "tf32";
  const bool plain = model.known() && !drives_desktop(gpu) && !is_limit_lowered(gpu) && !gpu.mig;
  auto work = type == "int8" ? int8_thresholds : rare_tensor_thresholds;
  if (common && plain) work = below_published_tensor.of(tensor_reach(model).work);
  auto expected = with_thresholds(gpu, peak, basis, work);
  if (!model.known() || !(common || type == "fp8")) return expected;

  const double at_boost = peak / clock * boost_clock_of(gpu);
  const auto thresholds = below_published_tensor.of(at_boost * tensor_rate_share(gpu) *
                                                    (type == "fp16" || type == "bf16" ? 1 : other_type_share));
  expected.warn_below = std::max(expected.warn_below, thresholds.warn_below);
  if (can_fail_by_its_clock(gpu)) expected.fail_below = std::max(*expected.fail_below, thresholds.fail_below);
  return expected;
}

std::optional<Expectation> expect_compute(const Gpu& gpu, const Result& result, const Metric& metric, bool tensor) {
  const auto rate = tensor ? architecture_of(gpu).tensor.of(metric.name) : architecture_of(gpu).vector.of(metric.name);
  auto clock = clock_under_load(result, metric).value_or(0);
  if (highest_clock(gpu) > 0) clock = std::min(clock, impossible_share * highest_clock(gpu));
  if (rate.operations == 0 || clock <= 0 || gpu.cuda->multiprocessors <= 0) return std::nullopt;
  const auto basis =
      fmt::format("{} operations per clock x {} SMs x {:.0f} MHz", rate.operations, gpu.cuda->multiprocessors, clock);
  const double peak = rate.operations * gpu.cuda->multiprocessors * clock / 1e6;
  if (metric.is_built_in()) return expect_built_in(gpu, metric, peak, basis, rate.confirmed);
  if (tensor)
    return rate.confirmed ? expect_tensor(gpu, metric.name, peak, basis, clock)
                          : with_thresholds(gpu, peak, basis, unconfirmed_thresholds, false);
  const bool common = (metric.name == "fp32" || metric.name == "fp64") && model_of(gpu).known() && !drives_desktop(gpu);
  return with_thresholds(gpu, peak, basis, common ? vector_thresholds : rare_vector_thresholds, rate.confirmed);
}

/// A burn's clock follows the heat, so it is held to the peak at the boost clock.
std::optional<Expectation> expect_sustained(const Gpu& gpu, const Metric& metric) {
  if (metric.name == "memory") {
    auto expected = expect_memory(gpu, "write");
    if (expected) expected->scale_thresholds(sustained_share);
    return expected;
  }
  const auto architecture = architecture_of(gpu);
  const bool tensor = metric.name == "tensor";
  if (!tensor && metric.name != "vector") return std::nullopt;
  const auto rate = tensor ? architecture.tensor.fp16 : architecture.vector.fp32;
  const double clock = boost_clock_of(gpu) > 0 ? boost_clock_of(gpu) : highest_clock(gpu);
  const double peak = rate.operations * gpu.cuda->multiprocessors * clock / 1e6;
  if (peak <= 0) return std::nullopt;

  const bool sure = rate.confirmed && model_of(gpu).known() && boost_clock_of(gpu) > 0;
  double share = sustained_share * tensor_rate_share(gpu) * (tensor ? 1 : sustained_vector_share) *
                 (sure ? 1 : unconfirmed_thresholds.warn_below);
  if (metric.is_built_in())
    share *= architecture.needs_tcgen05 && tensor
                 ? tcgen05_built_in_thresholds.warn_below
                 : std::max(architecture.built_in.fp16, unmeasured_built_in_thresholds.warn_below);
  auto expected = with_thresholds(
      gpu, peak,
      fmt::format("{} operations per clock x {} SMs x {:.0f} MHz", rate.operations, gpu.cuda->multiprocessors, clock),
      below_published_tensor.of(share), sure);
  // Cards run above their boost clock, and a laptop at twice its own.
  expected.ceiling = unconfirmed_impossible_share * peak;
  if (!can_fail_by_its_clock(gpu)) expected.fail_below.reset();
  return expected;
}

std::optional<Expectation> expect_host_link(const Node& node, const Gpu& gpu, const Result& result,
                                            const Metric& metric) {
  if (!is_one_way_pinned(metric) || node.software.confidential_computing.value_or(false)) return std::nullopt;
  if (const double c2c = architecture_of(gpu).c2c_gb_per_s;
      c2c > 0 && gpu.c2c_link.value_or(false) && model_of(gpu).form == Form::grace) {
    const bool hopper = capability_of(gpu) == 90 && !gpu.mig;
    return with_thresholds(gpu, c2c, "NVLink-C2C", hopper ? c2c_thresholds : unconfirmed_thresholds, hopper);
  }
  auto link = has_plain_pcie(node, gpu) ? narrowest_link(node, result) : std::nullopt;
  if (policy_of(result).foreign && has_plain_pcie(node, gpu) && gpu.pcie.max_generation.known() &&
      gpu.pcie.width.known())
    link = LinkState{*gpu.pcie.max_generation, *gpu.pcie.width, {}};
  if (!link) return std::nullopt;
  link->generation = std::min(link->generation, newest_host_generation);
  const auto virtual_thresholds = metric.name == "to_host" ? virtual_to_host_thresholds : virtual_to_device_thresholds;
  const auto thresholds = node.host.bare_metal() ? pcie_thresholds : virtual_thresholds;
  auto expected = with_thresholds(gpu, link->gb_per_s(), "PCIe " + link->text(),
                                  thresholds.of(policy_of(result).host_link_efficiency));
  expected.ceiling = pcie_gb_per_s(newest_pcie_generation, widest_pcie_lanes);
  expected.source = ThresholdSource::published;
  return expected;
}

}  // namespace

bool is_one_way_pinned(const Metric& metric) { return metric.name == "to_device" || metric.name == "to_host"; }

const MeasuredShares* measured_shares_of(const Gpu& gpu) {
  constexpr double memory_tolerance = 0.1;
  if (gpu.mig || drives_desktop(gpu) || !gpu.cuda.known()) return nullptr;
  const auto& model = model_of(gpu);
  const double memory_gib = 0x1p-30 * static_cast<double>(gpu.cuda->global_memory_bytes);
  for (const auto& row : measured_models()) {
    // On GDDR, ECC costs bandwidth.
    if (row.multiprocessors == gpu.cuda->multiprocessors &&
        std::abs(memory_gib / row.memory_gib - 1) < memory_tolerance &&
        (row.name == model.name || row.name == gpu.name.value_or("")) &&
        (row.ecc == gpu.cuda->ecc || gpu.cuda->bus_bits > widest_gddr_bits))
      return &row;
  }
  return nullptr;
}

bool knows_architecture(const Gpu& gpu) { return architecture_of(gpu).capability != 0; }

std::optional<Expectation> expect(const Node& node, const Gpu& gpu, const Result& result, const Metric& metric) {
  const auto peak = policy_of(result).peak;
  // A virtual GPU gets a share of the card's time that nothing here can see.
  if (peak == Peak::none || !knows_architecture(gpu) || gpu.virtual_gpu.value_or(false) || metric.is_point())
    return std::nullopt;
  if (peak == Peak::host_link) return expect_host_link(node, gpu, result, metric);
  if (peak == Peak::sustained) return expect_sustained(gpu, metric);

  auto expected = peak == Peak::memory ? expect_memory(gpu, metric.name)
                                       : expect_compute(gpu, result, metric, peak == Peak::tensor);
  if (const auto* measured = measured_shares_of(gpu); expected && measured != nullptr && peak != Peak::tensor) {
    const double share = peak == Peak::memory ? measured->memory.of(metric.name) : measured->vector.of(metric.name);
    expected->warn_below = std::max(expected->warn_below, measured_threshold_share * share * expected->peak);
    if (share > 0) expected->source = ThresholdSource::measured;
  }
  return expected;
}

}  // namespace gpuvet::verdict
