#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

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

/// A metric that counts faults, and the finding that any count above 0 gives.
struct FaultCount {
  std::string_view check, metric, code;
  Severity severity;
  std::string_view what;
};

constexpr auto fault_counts = std::to_array<FaultCount>({
    {"memory.integrity", "errors", "memory.errors", Severity::fail, "wrong word(s) in memory"},
    {"compute.cores", "wrong", "cores.wrong", Severity::fail, "wrong multiprocessor(s)"},
    {"compute.cores", "slow", "cores.slow", Severity::warn, "slow multiprocessor(s)"},
    {"burn", "new_ecc", "ecc.uncorrected", Severity::fail, "uncorrectable ECC error(s) during the burn"},
    {"burn", "overheated", "burn.overheated", Severity::fail, "stop for heat"},
});

/// False where the metric counts no fault.
bool judge_fault_counts(const Result& result, Metric& metric, Findings& findings) {
  for (const auto& rule : fault_counts) {
    if (rule.check != result.check || rule.metric != metric.name || metric.value.value_or(0) <= 0) continue;
    metric.status = rule.severity == Severity::fail ? Status::fail : Status::warn;
    findings.add(rule.code, rule.severity,
                 fmt::format("{} {}{}", figure(*metric.value), rule.what, places_of(result, metric)),
                 rule.code == "memory.errors" || rule.code == "cores.wrong" ? Findings::Codes{"result.wrong"}
                                                                            : Findings::Codes{});
    return true;
  }
  return false;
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
