#include "verdict/rules/time/baseline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/occupancy.hpp"
#include "verdict/rules/links/pcie.hpp"
#include "verdict/rules/measurements/expectations.hpp"
#include "verdict/rules/order/machine.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::verdict {
namespace {

/// MIG instances come and go, and their card stays.
std::string card_id(const Gpu& gpu) { return gpu.mig ? gpu.mig->card_uuid.value_or(gpu.id()) : gpu.id(); }

void judge_since(const Report& report, const BaselineGpu& was, const Gpu& gpu, Findings& findings) {
  const auto now = gpu.latest_counters();
  std::vector<std::string> grown;
  for (const auto& [counter, what] : {std::pair{&Ecc::lifetime_uncorrected, "uncorrectable ECC error(s)"},
                                      {&Ecc::rows_remapped_uncorrected, "row(s) remapped for uncorrectable errors"},
                                      {&Ecc::rows_remapped_corrected, "row(s) remapped for corrected errors"},
                                      {&Ecc::pages_retired, "retired page(s)"}}) {
    if (const auto more = growth(was.counters.ecc.*counter, now.ecc.*counter); more > 0)
      grown.push_back(fmt::format("{} {}", more, what));
  }
  if (const auto more = growth(was.counters.link_errors.nvlink_recoveries, now.link_errors.nvlink_recoveries); more > 0)
    grown.push_back(fmt::format("{} NVLink recoveries", more));
  if (const auto more = growth(was.counters.link_errors.pcie_replay_rollovers, now.link_errors.pcie_replay_rollovers);
      more > 0)
    grown.push_back(fmt::format("{} PCIe replay rollover(s)", more));
  if (!grown.empty())
    findings.add(code.baseline_counters, Severity::warn, health_of(gpu),
                 fmt::format("since the baseline: {}", fmt::join(grown, ", ")));

  if (const auto lanes = trained_link(report, gpu).width; growth(lanes, was.pcie_width) > 0) {
    findings.add(code.baseline_link, Severity::fail, health_of(gpu),
                 fmt::format("its PCIe link is x{}, and was x{}", *lanes, *was.pcie_width));
  }
  if (growth(now.active_nvlinks, was.counters.active_nvlinks) > 0 && !gpu.mig_enabled.value_or(false)) {
    findings.add(
        code.baseline_link, Severity::fail, health_of(gpu),
        fmt::format("{} of its NVLinks are active, and {} were", *now.active_nvlinks, *was.counters.active_nvlinks));
  }
}

void judge_absent(const Node& node, const BaselineGpu& was, Findings& findings) {
  const auto* function = node.find_function(was.pci);
  const auto driver = function == nullptr || !function->is_nvidia_gpu() ? "none" : function->driver;
  if (driver == "vfio-pci" || (driver == "nvidia" && node.host.container.value_or("none") != "none")) return;
  findings.add(
      code.baseline_missing, driver == "nvidia" ? Severity::warn : Severity::fail, {health_check, {was.id}},
      fmt::format("the baseline had it at {}, and {}", was.pci,
                  driver == "nvidia" ? "the driver no longer shows it, unless a scheduler hides it" : "it is gone"));
}

}  // namespace

Baseline baseline_of(const Report& earlier) {
  if (earlier.request.plant != Plant::none) throw InputError("it is a drill, and so no baseline");
  Baseline baseline{.started = earlier.started};
  for (const auto& gpu : earlier.node.gpus) {
    if (gpu.uuid.known() && std::ranges::count(baseline.gpus, card_id(gpu), &BaselineGpu::id) == 0) {
      baseline.gpus.push_back(
          {card_id(gpu), gpu.pci.value_or(""), gpu.latest_counters(), trained_link(earlier, gpu).width});
    }
  }
  if (baseline.gpus.empty()) throw InputError("it has no GPU, and so is no baseline");
  for (const auto& result : earlier.results) {
    for (const auto& metric : result.metrics) {
      if (repeat_tolerance(earlier, result, metric))
        baseline.rates.push_back({result.check, result.gpus, metric.name, metric.params, *metric.value});
    }
  }
  note_machine(earlier.node, baseline);
  return baseline;
}

void judge_baseline_gpus(const Report& report, Findings& findings) {
  const auto& gpus = report.node.gpus;
  if (!report.baseline || gpus.empty()) return;
  const auto& earlier = report.baseline->gpus;
  std::vector<const Gpu*> newcomers;
  for (const auto& gpu : gpus) {
    const auto was = std::ranges::find(earlier, card_id(gpu), &BaselineGpu::id);
    if (was != earlier.end() && gpu.selected) judge_since(report, *was, gpu, findings);
    if (was == earlier.end() && gpu.uuid.known()) newcomers.push_back(&gpu);
  }
  for (const auto& was : earlier) {
    // One that is lost, or that a scheduler withholds, has no UUID to read. It has its own finding, or needs none.
    const auto is_here = [&](const Gpu& gpu) {
      return card_id(gpu) == was.id || (!gpu.uuid.known() && gpu.pci.value_or(was.pci) == was.pci);
    };
    if (std::ranges::any_of(gpus, is_here)) continue;
    if (newcomers.empty()) {
      judge_absent(report.node, was, findings);
      continue;
    }
    auto successor = std::ranges::find(newcomers, was.pci, [](const Gpu* gpu) { return gpu->pci.value_or(""); });
    if (successor == newcomers.end()) successor = newcomers.begin();
    findings.add(code.baseline_swapped, Severity::warn, {health_check, {(*successor)->id()}},
                 "it stands in the place of the baseline's " + was.id);
    newcomers.erase(successor);
  }
}

void judge_baseline_rates(const Report& report, Result& result, Findings& findings) {
  if (!report.baseline) return;
  const auto busy = [&](const Gpu& gpu) { return contains(result.gpus, gpu.id()) && other_user(gpu); };
  std::vector<std::string> evidence;
  std::vector<std::string> gpus;
  auto worst = Status::pass;
  bool other_kernels = false;
  for (const auto& was : report.baseline->rates) {
    if (was.check != result.check || was.gpus != result.gpus) continue;
    const auto metric = std::ranges::find_if(
        result.metrics, [&](const Metric& any) { return any.name == was.metric && any.params == was.params; });
    if (const Metric* now = result.find(was.metric);
        now != nullptr && now->is_built_in() != (was.params == built_in_params()))
      other_kernels = true;
    const auto tolerance = metric == result.metrics.end() ? std::nullopt : repeat_tolerance(report, result, *metric);
    auto status = tolerance ? status_for(*metric->value / was.value, *tolerance) : Status::pass;
    if (status == Status::pass) continue;
    if (std::ranges::any_of(report.node.gpus, busy)) status = Status::warn;
    metric->status = std::max(metric->status, status);
    worst = std::max(worst, status);
    if (evidence.size() < 6)
      evidence.push_back(
          fmt::format("{} {} {}, was {}", metric->name, figure(*metric->value), metric->unit, figure(was.value)));
    for (const auto& gpu :
         metric->word("from").empty() ? result.gpus : std::vector{metric->word("from"), metric->word("to")}) {
      if (!contains(gpus, gpu)) gpus.push_back(gpu);
    }
  }
  if (other_kernels)
    findings.add(code.tensor_not_compared, Severity::info, {.gpus = result.gpus},
                 "the baseline's matrix rates are of other kernels");
  if (evidence.empty()) return;
  findings.add(code.baseline_slower, severity_of(worst), {result.check, gpus}, evidence_in(result, evidence));
}

}  // namespace gpuvet::verdict
