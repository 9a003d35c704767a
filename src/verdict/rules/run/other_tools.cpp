// A report that was made from other tools' output, and those tools' own tests.
#include <fmt/format.h>
#include "base/text.hpp"
#include "hardware/reach.hpp"
#include "model/topology.hpp"
#include "verdict/rules/links/collective.hpp"
#include "verdict/rules/links/paths.hpp"
#include "verdict/rules/links/pcie.hpp"
#include "verdict/rules/measurements/expectations.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::verdict {

namespace {

// An all-reduce of this size reaches half of its full rate. One under the second size shows little but latency.
constexpr double half_rate_bytes = 48 << 20, least_judged_bytes = 128 << 20, full_rate_bytes = 1 << 30;
// Shares of the vector peak at the boost clock. gpu-burn's products draw the full power, and a T4 then holds a third of
// that clock.
constexpr Tolerance burn_floors{0.50, 0.30}, small_card_burn_floors{0.25, 0};
constexpr int gpus_of_a_mesh = 4;

/// With the least that the atlas promises, where the files do not say.
void assume_hardware(Gpu& gpu, int cards) {
  const auto& model = model_of(gpu);
  if (!model.known()) return;
  if (!gpu.cuda.known())
    gpu.cuda = CudaFacts{
        .major = model.capability / 10, .minor = model.capability % 10, .multiprocessors = model.multiprocessors};
  if (model.form == Form::grace && !gpu.c2c_link.known()) gpu.c2c_link = true;
  // A host may be a generation behind its GPUs, and a card may be wired with half of its lanes.
  if (!gpu.pcie.max_generation.known()) gpu.pcie.max_generation = std::max(3, std::min(model.pcie_generation, 5) - 1);
  if (!gpu.pcie.width.known()) gpu.pcie.width = model.is_module() ? 16 : 8;
  // More modules than a mesh joins are on switches. Volta's eight are a mesh too.
  const auto links = gpu.nvlinks.value_or(std::vector<NvLink>(model.nvlinks, {.active = true}));
  if (model.form != Form::sxm || model.capability < 80 || cards <= gpus_of_a_mesh) return;
  auto switched = links;
  for (auto& link : switched) link.to_switch = true;
  gpu.nvlinks = switched;
}

Report with_assumed_hardware(const Report& report) {
  Report assumed{.request = report.request, .results = report.results, .node = report.node};
  const int cards = std::max<int>(report.node.cards(), report.dumped_gpus.value_or(0));
  for (auto& gpu : assumed.node.gpus) assume_hardware(gpu, cards);
  if (!assumed.node.host.virtualization.known()) assumed.node.host.virtualization = std::string("not known");
  return assumed;
}

/// Four modules or more are joined by NVLink, however they are wired.
std::optional<Expectation> expect_logged_collective(const Report& assumed, const Result& result) {
  const Gpu* first = result.gpus.empty() ? nullptr : assumed.node.find_gpu(result.gpus.front());
  if (first == nullptr) return std::nullopt;
  const auto& model = model_of(*first);
  const bool whole_mesh =
      model.form == Form::sxm && std::ssize(result.gpus) == (model.capability < 80 ? 2 : 1) * gpus_of_a_mesh;
  return whole_mesh && !has_switched_link(*first) ? expect_ring(*first, model.nvlinks, result.gpus.size())
                                                  : expect_collective(assumed, result.gpus);
}

void judge_logged_collective(const Report& assumed, Result& result, Findings& findings) {
  if (const auto wrong = judge_collective_values(result))
    findings.add(code.collective_wrong, Severity::fail, subject_of(result), "nccl-tests counted " + *wrong);
  auto& rate = result.metrics.front();
  const auto* size = rate.params.contains("bytes") ? std::get_if<std::int64_t>(&rate.params.at("bytes")) : nullptr;
  const double bytes = size == nullptr ? 0 : static_cast<double>(*size);
  auto expected = expect_logged_collective(assumed, result);
  if (!expected || bytes < least_judged_bytes || rate.word("operation") != "all_reduce" || !rate.value.known())
    return findings.not_seen(subject_of(result), "the collective's speed",
                             "only an all-reduce of 128 MiB or more, on known GPUs of one host, has a floor");
  const double share = bytes >= full_rate_bytes ? 1 : bytes / (bytes + half_rate_bytes);
  expected->warn_below *= share;
  if (expected->fail_below) *expected->fail_below *= share;
  const auto limits = limiting_variables(result);
  if (!limits.empty()) expected->fail_below.reset();
  rate.expected = expected;
  rate.status = status_for(*rate.value, *expected);
  if (rate.status != Status::pass)
    findings.add(code.collective_slow, severity_of(rate.status), subject_of(result),
                 {fmt::format("nccl-tests gave {} GB/s at {}, expected {} or more of {}", figure(*rate.value),
                              byte_size(*size), figure(expected->warn_below), expected->basis),
                  limits},
                 setting_if(!limits.empty()));
}

void judge_burn_rate(const Gpu& gpu, Result& result, Findings& findings) {
  for (auto& metric : result.metrics) {
    const auto rate = architecture_of(gpu).vector.of(metric.name == "double" ? "fp64" : "fp32");
    const auto& model = model_of(gpu);
    const double peak = rate.operations * model.multiprocessors * boost_clock_of(gpu) / 1e6;
    if (peak <= 0 || !rate.confirmed || metric.status != Status::pass || is_limit_lowered(gpu)) continue;
    const auto floors = (is_low_power(model) || model.is_mobile() ? small_card_burn_floors : burn_floors).of(peak);
    metric.expected = Expectation{peak, "its rate at the boost clock", floors.warn_below, floors.fail_below};
    metric.status = status_for(metric.value.value_or(0), floors);
    if (metric.status != Status::pass)
      findings.add(code.compute_slow, severity_of(metric.status), subject_of(result),
                   fmt::format("gpu-burn gave {} TFLOP/s, expected {} or more", figure(metric.value.value_or(0)),
                               figure(floors.warn_below)));
  }
}

/// The outcomes that a tool has judged itself.
void judge_defects(const Result& result, Findings& findings) {
  const auto whose = result.conditions.contains("gpu") ? " on its GPU " + result.conditions.at("gpu") : "";
  for (const auto& defect : result.defects) {
    const Metric where{.params = defect.where};
    if (where.word("status") == "skip") {
      findings.not_seen(subject_of(result), result.check, "it skipped a test, or ran it in part");
      continue;
    }
    const bool failed = where.word("status") == "fail";
    const auto message = fmt::format("{}'s test {} {}{}{}{}", result.check, defect.metric, failed ? "failed" : "warned",
                                     whose, defect.text.empty() ? "" : ": ", defect.text);
    if (where.word("cause") == "hardware") {
      findings.add(code.tool_failed, failed ? Severity::fail : Severity::warn, subject_of(result), message);
    } else {
      findings.add(code.tool_setting, failed ? Severity::warn : Severity::info, {result.check}, message);
    }
  }
}

bool shows_health(const Gpu& gpu) {
  const auto was_asked = [](const auto& fact) { return fact.known() || fact.why().kind != Absence::not_read; };
  return was_asked(gpu.ecc.volatile_uncorrected) || was_asked(gpu.ecc.remap_failed) ||
         (was_asked(gpu.ecc.enabled) && !gpu.ecc.enabled.value_or(false));
}

}  // namespace

void judge_foreign_test(const Report& report, Result& result, Findings& findings) {
  const auto assumed = with_assumed_hardware(report);
  const auto& policy = policy_of(result);
  if (policy.figures == Figures::collective)
    return result.metrics.empty() ? void() : judge_logged_collective(assumed, result, findings);
  if (policy.figures == Figures::pairs) return judge_peers(assumed, result, findings);
  judge_correctness(assumed, result, findings);
  if (result.ran()) judge_figures(assumed, result, findings);
  if (const Gpu* gpu =
          policy.sustained && result.gpus.size() == 1 ? assumed.node.find_gpu(result.gpus.front()) : nullptr)
    judge_burn_rate(*gpu, result, findings);
  judge_defects(result, findings);
  if (!result.ran() && result.gpus.empty())
    findings.add(code.run_not_tested, Severity::warn, subject_of(result),
                 fmt::format("{} did not test a GPU: {}", result.check, result.reason.value_or("")));
}

void judge_evidence(const Report& report, Findings& findings) {
  if (!report.dumped_gpus) return;
  const auto& node = report.node;
  const auto is_a_test = [](const Result& result) {
    return policy_of(result).foreign &&
           std::ranges::any_of(result.metrics, [](const Metric& metric) { return metric.value.value_or(0) > 0; });
  };
  const bool tested = std::ranges::any_of(report.results, is_a_test);
  const auto absent =
      *report.dumped_gpus > std::ssize(node.gpus)
          ? fmt::format("it has {} of the {} GPUs that are attached", node.gpus.size(), *report.dumped_gpus)
          : "";
  if (!tested) findings.not_seen({}, "results and speed", "no file has a test under load");
  if (tested || std::ranges::any_of(node.gpus, shows_health)) {
    findings.add(code.dump_limits, Severity::info, {}, {"a dump is one moment, and can be edited", absent});
  } else if (report.incidents.empty()) {
    findings.add(code.dump_thin, Severity::warn, {},
                 "no file has a GPU's memory errors or a test, so these can fail a machine and never pass it");
  }
  for (const auto& gpu : node.gpus) {
    // An idle link drops its generation, and keeps its lanes.
    for (const auto& link : links_above(node, gpu.pci.value_or(""))) {
      if (node.host.bare_metal() && link.now.bridge && link.is_narrowed())
        findings.add(code.link_narrow_hop, Severity::warn, {health_check, {gpu.id()}, {link.address}},
                     fmt::format("its path narrows to x{} at {}, where both ends can do x{}", link.now.width,
                                 link.address, link.possible.width),
                     explains_if(false));
    }
  }
}

}  // namespace gpuvet::verdict
