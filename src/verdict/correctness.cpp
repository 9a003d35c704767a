#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/text.hpp"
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

/// For a metric that counts faults. False where there are none.
bool judge_count(const Result& result, Metric& metric, std::string_view code, Severity severity, std::string_view what,
                 Findings& findings) {
  if (metric.value.value_or(0) <= 0) return false;
  metric.status = severity == Severity::fail ? Status::fail : Status::warn;
  findings.add(code, severity, fmt::format("{} {}{}", figure(*metric.value), what, places_of(result, metric)));
  return true;
}

bool judge_fault_counts(const Result& result, Metric& metric, Findings& findings) {
  if (result.check == "memory.integrity" && metric.name == "errors") {
    return judge_count(result, metric, "memory.errors", Severity::fail, "wrong word(s) in memory", findings);
  }
  if (result.check == "burn" && metric.name == "new_ecc") {
    return judge_count(result, metric, "ecc.uncorrected", Severity::fail, "uncorrectable ECC error(s) during the burn",
                       findings);
  }
  if (result.check == "burn" && metric.name == "overheated") {
    return judge_count(result, metric, "burn.overheated", Severity::fail, "stop for heat", findings);
  }
  if (result.check == "compute.cores" && metric.name == "wrong") {
    return judge_count(result, metric, "cores.wrong", Severity::fail, "wrong multiprocessor(s)", findings);
  }
  return result.check == "compute.cores" && metric.name == "slow" &&
         judge_count(result, metric, "cores.slow", Severity::warn, "slow multiprocessor(s)", findings);
}

}  // namespace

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
    evidence.resize(std::min<std::size_t>(evidence.size(), 8));
    findings.add("result.wrong", Severity::fail, fmt::format("{}: {}", result.check, fmt::join(evidence, "; ")));
  }

  const Metric* tested = result.check == "compute.cores" ? result.find("tested") : nullptr;
  const Gpu* gpu = result.gpus.empty() ? nullptr : report.node.find_gpu(result.gpus.front());
  if (tested != nullptr && gpu != nullptr && gpu->cuda.known() &&
      tested->value.value_or(0) < gpu->cuda->multiprocessors) {
    findings.add("cores.missed", Severity::info,
                 fmt::format("{} of {} multiprocessors were tested", figure(tested->value.value_or(0)),
                             gpu->cuda->multiprocessors));
  }
}

}  // namespace gpuvet::verdict
