// A run against its baseline. Rates and capacities are judged as on any timeline.
//
// A baseline is stricter than a history in three ways, because the user has said that the machine must stay as it was.
// One new error counts, and so does a GPU that was replaced or is no longer shown, and a virtual machine that has
// shrunk.
#include "base/text.hpp"
#include "verdict/compare/timeline.hpp"
#include "verdict/rules/measurements/expectations.hpp"
#include "verdict/rules/rules.hpp"
#include "verdict/rules/time/run_summary.hpp"

namespace gpuvet::verdict {
namespace {

/// MIG instances come and go, and their card stays.
std::string card_id(const Gpu& gpu) { return gpu.mig ? gpu.mig->card_uuid.value_or(gpu.id()) : gpu.id(); }

Situation cards_and_parts(Node node) {
  for (auto& gpu : node.gpus) {
    if (gpu.mig) gpu.uuid = card_id(gpu);
  }
  return situation_of(node);
}

/// A report stores these names with its baseline, so they must not change.
std::vector<Measurement> error_counts(const Gpu& gpu) {
  const auto [ecc, links, recovery_action, nvlinks] = gpu.latest_counters();
  std::vector<Measurement> counts;
  for (const auto& [count, name] : {std::pair{ecc.lifetime_uncorrected, "uncorrectable ECC error(s)"},
                                    {ecc.rows_remapped_uncorrected, "row(s) remapped for uncorrectable errors"},
                                    {ecc.rows_remapped_corrected, "row(s) remapped for corrected errors"},
                                    {ecc.pages_retired, "retired page(s)"},
                                    {links.nvlink_recoveries, "NVLink recoveries"},
                                    {links.pcie_replay_rollovers, "PCIe replay rollover(s)"}}) {
    if (count.known())
      counts.push_back(
          {.kind = TrendKind::other_errors, .part = card_id(gpu), .name = name, .value = static_cast<double>(*count)});
  }
  return counts;
}

void judge_new_errors(const MeasurementsByPart& baseline, const Gpu& gpu, Findings& findings) {
  const auto earlier = baseline.find(card_id(gpu));
  if (earlier == baseline.end()) return;
  Evidence grown;
  for (const auto& now : error_counts(gpu)) {
    const Measurement* was = find_by(earlier->second, &Measurement::name, now.name);
    if (was == nullptr || now.value <= was->value) continue;
    auto plural = now.name;
    std::erase_if(plural, [](char letter) { return letter == '(' || letter == ')'; });
    grown.add(fmt::format("the number of {} has grown from {:.0f} to {:.0f}", plural, was->value, now.value));
  }
  if (!grown.empty()) findings.add(code.baseline_counters, Severity::warn, health_of(gpu), grown);
}

/// `new_gpus` are the GPUs that the baseline lacks. The one that replaced this GPU is taken out of them.
void judge_absent_gpu(const Node& node, const Device& was, Presence presence, std::vector<const Gpu*>& new_gpus,
                      Findings& findings) {
  // One that is lost, or that a scheduler withholds, has no UUID to read. It has its own finding, or needs none.
  const auto is_nameless = [&](const Gpu& gpu) { return !gpu.uuid.known() && gpu.pci.value_or(was.pci) == was.pci; };
  if (std::ranges::any_of(node.gpus, is_nameless)) return;
  if (!new_gpus.empty()) {
    auto successor = std::ranges::find(new_gpus, was.pci, [](const Gpu* gpu) { return gpu->pci.value_or(""); });
    if (successor == new_gpus.end()) successor = new_gpus.begin();
    findings.add(code.baseline_swapped, Severity::warn, health_of(**successor),
                 "it has replaced the baseline's " + was.id);
    new_gpus.erase(successor);
    return;
  }
  const auto* function = node.find_function(was.pci);
  const auto driver = function == nullptr ? "none" : function->driver;
  if (driver == "vfio-pci" || (driver == "nvidia" && node.host.in_container())) return;
  const bool may_be_hidden = presence != Presence::gone && driver == "nvidia";
  findings.add(
      code.baseline_missing, may_be_hidden ? Severity::warn : Severity::fail, {health_check, {was.id}},
      fmt::format("the baseline had it at {}, and {}", was.pci,
                  may_be_hidden ? "the driver no longer shows it. A scheduler may be hiding it" : "it is gone"));
}

void judge_absent_part(const Device& was, Presence presence, Findings& findings) {
  const bool is_port = was.kind == PartKind::port;
  const auto subject = is_port ? nic_part(was.pci) : host_part(was.pci);
  if (presence == Presence::unseen)
    findings.not_seen(subject, is_port ? "network ports" : "drives",
                      "the baseline had it, but it cannot be seen from here");
  if (presence == Presence::gone)
    findings.add(is_port ? code.baseline_port : code.baseline_host, severity_of_loss(false, was.up), subject,
                 fmt::format("the baseline had {} here, and it is gone", was.label));
}

}  // namespace

RunSummary baseline_of(Report earlier) {
  if (earlier.request.plant != Plant::none)
    throw InputError("it is from a fault injection (--plant), so it cannot be a baseline");
  for (auto& gpu : earlier.node.gpus) gpu.selected = true;
  RunSummary baseline{earlier.started, cards_and_parts(earlier.node), measurements_of(earlier)};
  if (std::ranges::none_of(earlier.node.gpus, [](const Gpu& gpu) { return gpu.uuid.known(); }))
    throw InputError("it has no GPU, so it cannot be a baseline");
  std::erase_if(baseline.measurements, [](const Measurement& any) { return any.kind != TrendKind::figure; });
  for (const auto& gpu : earlier.node.gpus)
    std::ranges::move(error_counts(gpu), std::back_inserter(baseline.measurements));
  return baseline;
}

MeasurementsByPart baseline_by_part(const Report& report) {
  MeasurementsByPart parts;
  if (!report.baseline) return parts;
  for (const auto& measurement : report.baseline->measurements) parts[measurement.part].push_back(measurement);
  return parts;
}

void judge_baseline_facts(const Report& report, Findings& findings) {
  if (!report.baseline) return;
  const auto& node = report.node;
  const auto& earlier = report.baseline->situation;
  const auto now = cards_and_parts(node);
  const auto by_part = baseline_by_part(report);
  std::vector<const Gpu*> new_gpus;
  for (const auto& gpu : node.gpus) {
    if (gpu.selected) judge_new_errors(by_part, gpu, findings);
    if (gpu.uuid.known() && std::ranges::count(earlier.seats, card_id(gpu), &Device::id) == 0) new_gpus.push_back(&gpu);
  }
  for (const auto& was : earlier.seats) {
    const auto presence = presence_of(was, earlier, now);
    if (was.kind != PartKind::gpu) {
      judge_absent_part(was, presence, findings);
    } else if (presence != Presence::here && was.id != was.pci && !node.gpus.empty()) {
      judge_absent_gpu(node, was, presence, new_gpus, findings);
    }
  }
  const auto capacities = capacities_of(report);
  auto rules = baseline_rules;
  rules.host_is_virtual = !node.host.bare_metal();
  judge_changes(Timeline({report.baseline->measurements, capacities}).changes(rules), rules, findings);
}

void judge_baseline_rates(const Report& report, const MeasurementsByPart& baseline, Result& result,
                          Findings& findings) {
  if (baseline.empty() || result.metrics.empty()) return;
  std::vector<Measurement> rates;
  std::vector<Metric*> metrics;
  for (auto& metric : result.metrics) {
    const auto tolerance = repeat_tolerance(report, result, metric);
    if (!tolerance) continue;
    rates.push_back(rate_of(report, result, metric, *tolerance));
    metrics.push_back(&metric);
  }
  std::vector<std::string> parts;
  for (const auto& rate : rates) add_once(parts, rate.part);
  std::vector<Measurement> earlier;
  for (const auto& part : parts) {
    if (baseline.contains(part))
      append(earlier, filtered(baseline.at(part), [&](const Measurement& any) { return any.check == result.check; }));
  }
  const auto changes = Timeline({earlier, rates}).changes(baseline_rules);
  const auto statuses = judge_changes(changes, baseline_rules, findings);
  for (std::size_t place = 0; place < changes.size(); ++place) {
    auto& status = metrics.at(changes[place].latest - rates.data())->status;
    status = std::max(status, statuses[place]);
  }
  // The baseline has this check, and none of these rates: it ran other kernels, a burn of another length, or other
  // ranks.
  if (earlier.empty() || !changes.empty()) return;
  if (policy_of(result).peak == Peak::tensor)
    return findings.add(code.tensor_not_compared, Severity::info, {.gpus = result.gpus},
                        "the baseline measured its GEMM rates with different kernels");
  findings.not_seen({.gpus = result.gpus}, result.check + " against the baseline",
                    "the baseline measured it under other conditions");
}

}  // namespace gpuvet::verdict
