#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {
namespace {

/// ": " and the first few places; the report has more.
std::string places_of(const Result& result, const Metric& metric) {
  constexpr std::size_t shown = 4;
  std::vector<std::string> places;
  for (const auto& defect : result.defects) {
    if (defect.metric == metric.title() && places.size() < shown) places.push_back(defect.text);
  }
  return places.empty() ? "" : fmt::format(": {}", fmt::join(places, "; "));
}

/// The evidence for a claim includes a way to see it again.
std::string command_to_repeat(const Result& result, const Metric& metric) {
  for (const auto& defect : result.defects) {
    if (defect.metric == metric.title() && defect.where.contains("seed") && !result.gpus.empty())
      return fmt::format("; to repeat it: gpuvet --only {} --gpus {} --seed {}", result.check, result.gpus.front(),
                         std::visit([](const auto& seed) { return fmt::format("{}", seed); }, defect.where.at("seed")));
  }
  return "";
}

/// False where the metric counts no fault.
bool judge_fault_counts(const Result& result, Metric& metric, Findings& findings) {
  for (const auto& rule : policy_of(result).faults) {
    if (rule.metric != metric.name || metric.value.value_or(0) <= 0) continue;
    metric.status = rule.severity == Severity::fail ? Status::fail : Status::warn;
    findings.add(rule.kind, rule.severity,
                 fmt::format("{} {}{}{}", figure(*metric.value), rule.what, places_of(result, metric),
                             command_to_repeat(result, metric)),
                 rule.spoils_results ? Symptoms{code.result_wrong} : Symptoms{});
    return true;
  }
  return false;
}

}  // namespace

void judge_impossible(Result& result, Findings& findings) {
  std::vector<std::string> evidence;
  for (auto& metric : result.metrics) {
    if (!metric.expected || !metric.expected->rules_out(metric.value.value_or(0))) continue;
    metric.status = std::max(metric.status, Status::warn);
    if (evidence.size() < most_evidence)
      evidence.push_back(fmt::format("{} is {} {}, and the peak {}", metric.name, figure(*metric.value), metric.unit,
                                     figure(metric.expected->peak)));
  }
  if (!evidence.empty())
    findings.about(result.check, result.gpus)
        .add(code.figure_impossible, Severity::warn, fmt::format("{}: {}", result.check, fmt::join(evidence, "; ")));
}

void judge_correctness(const Report& report, Result& result, Findings& findings) {
  findings.about(result.check, result.gpus);
  std::vector<std::string> evidence;
  for (auto& metric : result.metrics) {
    if (judge_fault_counts(result, metric, findings) || metric.verification.value_or(Verification{}).wrong <= 0)
      continue;
    metric.status = Status::fail;
    evidence.push_back(fmt::format("{} has {} wrong value(s){}", metric.title(), metric.verification->wrong,
                                   evidence.empty() ? places_of(result, metric) : ""));
  }
  if (!evidence.empty()) {
    evidence.resize(std::min<std::size_t>(evidence.size(), most_evidence));
    findings.add(code.result_wrong, Severity::fail, fmt::format("{}: {}", result.check, fmt::join(evidence, "; ")));
  }

  const auto& policy = policy_of(result);
  const Metric* tested = policy.extent_is_multiprocessors ? result.find(policy.extent_metric) : nullptr;
  const Gpu* gpu = result.gpus.empty() ? nullptr : report.node.find_gpu(result.gpus.front());
  if (tested != nullptr && gpu != nullptr && gpu->cuda.known() &&
      tested->value.value_or(0) < gpu->cuda->multiprocessors) {
    findings.add(code.cores_missed, Severity::info,
                 fmt::format("{} of {} multiprocessors were tested", figure(tested->value.value_or(0)),
                             gpu->cuda->multiprocessors));
  }
}

}  // namespace gpuvet::verdict
