#include "history/readings.hpp"
#include <fmt/format.h>
#include "base/statistics.hpp"
#include "verdict/core/policy.hpp"
#include "verdict/rules/measurements/expectations.hpp"

namespace gpuvet::history {

namespace {

void add_counts(const Gpu& gpu, std::vector<Observed>& readings) {
  const auto ecc = gpu.latest_counters().ecc;
  const auto add = [&](TrendKind kind, const char* name, const Count& count, bool since_boot = false) {
    if (count.known())
      readings.push_back({.part = gpu.id(),
                          .kind = kind,
                          .name = name,
                          .value = static_cast<double>(*count),
                          .since_boot = since_boot});
  };
  add(TrendKind::corrected_errors, "in its life", ecc.lifetime_corrected);
  add(TrendKind::corrected_errors, "since boot", ecc.volatile_corrected, true);
  add(TrendKind::remapped_rows, "rows",
      ecc.rows_remapped_corrected.map([&](auto rows) { return rows + ecc.rows_remapped_uncorrected.value_or(0); }));
  add(TrendKind::remapped_rows, "pages", ecc.pages_retired);
}

bool is_busy(const Gpu& gpu) { return gpu.usage.utilization_percent.value_or(0) >= 50; }

/// A temperature is compared only with those of a like load.
void add_heat(const Node& node, const Gpu& gpu, std::vector<Observed>& readings) {
  constexpr double idle_share = 0.3, full_share = 0.85;
  constexpr std::size_t least_siblings = 3;
  if (!gpu.thermal.gpu_c.known()) return;
  const auto celsius = static_cast<double>(*gpu.thermal.gpu_c);
  const double power = gpu.power.draw_w.value_or(0) / gpu.power.limit_w.value_or(1e9);
  const char* load = is_busy(gpu) ? "under load" : "at rest";
  if (is_busy(gpu) ? power >= full_share : power <= idle_share)
    readings.push_back({.part = gpu.id(), .kind = TrendKind::heat, .name = load, .value = celsius});
  std::vector<double> others;
  for (const auto& other : node.gpus) {
    if (other.index != gpu.index && other.thermal.gpu_c.known() && is_busy(other) == is_busy(gpu) &&
        other.name.value_or("") == gpu.name.value_or(""))
      others.push_back(static_cast<double>(*other.thermal.gpu_c));
  }
  // Another slot has other air.
  if (others.size() >= least_siblings)
    readings.push_back({.part = gpu.id(),
                        .kind = TrendKind::heat_beside_siblings,
                        .name = fmt::format("{} in the slot {}", load, gpu.pci.value_or("")),
                        .value = celsius - median(others)});
}

void add_figures(const Report& report, const Result& result, std::vector<Observed>& readings) {
  const Gpu* gpu = result.gpus.size() == 1 && result.ran() ? report.node.find_gpu(result.gpus.front()) : nullptr;
  if (gpu == nullptr) return;
  const auto& policy = verdict::policy_of(result);
  // Another power limit or another length of burn starts another series.
  const auto setting = (gpu->power.limit_w.known() ? fmt::format(" at {:.0f} W", *gpu->power.limit_w) : "") +
                       (policy.sustained ? fmt::format(" for {:.0f} s", report.request.burn_seconds) : "");
  for (const auto& metric : result.metrics) {
    if (const auto tolerance = verdict::repeat_tolerance(report, result, metric))
      readings.push_back({.part = gpu->id(),
                          .name = fmt::format("{} {}{}", result.check, metric.title(), setting),
                          .unit = metric.unit,
                          .value = *metric.value,
                          .least_share = tolerance->warn_below});
  }
  if (policy.sustained && result.telemetry && result.telemetry->temperature_c.known())
    readings.push_back({.part = gpu->id(),
                        .kind = TrendKind::heat,
                        .name = "in a burn" + setting,
                        .value = result.telemetry->temperature_c->max});
}

}  // namespace

std::vector<Observed> readings_of(const Report& report, Figures figures) {
  std::vector<Observed> readings;
  for (const auto& gpu : report.node.gpus) {
    if (!gpu.selected || !gpu.uuid.known()) continue;
    add_counts(gpu, readings);
    add_heat(report.node, gpu, readings);
  }
  for (const auto& controller : report.node.host_health.memory_controllers.value_or({})) {
    if (controller.corrected.known())
      readings.push_back({.part = controller.name,
                          .of_gpu = false,
                          .kind = TrendKind::corrected_errors,
                          .name = "since boot",
                          .value = static_cast<double>(*controller.corrected),
                          .since_boot = true});
  }
  for (const auto& result : report.results) {
    if (figures == Figures::keep) add_figures(report, result, readings);
  }
  return readings;
}

}  // namespace gpuvet::history
