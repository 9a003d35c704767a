// Error counters of PCIe and NVLink, and the NVSwitch fabric.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "hardware/gpus.hpp"
#include "model/topology.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {
namespace {

// A healthy H100 had 9 replays. At the error rate that PCIe allows, a full gen5 link has about 30 a minute.
constexpr std::int64_t link_errors_per_minute = 100;
// Old errors may be of a slot that the card has since left, so even this many are only info.
constexpr std::int64_t many_old_errors = 10'000;

void judge_pcie_errors(const Report& report, const Gpu& gpu, Findings& findings) {
  std::vector<std::string> evidence;
  auto severity = Severity::info;
  const auto note = [&](Severity level, std::int64_t count, const char* what, const std::string& where) {
    evidence.push_back(fmt::format("{} {}{}", count, what, where));
    severity = std::max(severity, level);
  };
  const auto& before = gpu.link_errors;
  const auto now = gpu.latest_counters().link_errors;
  if (const auto replays = growth(before.pcie_replays, now.pcie_replays);
      exceeds_rate(report, replays, link_errors_per_minute)) {
    note(Severity::warn, replays, "replays under load", "");
  } else if (before.pcie_replays.value_or(0) > many_old_errors) {
    note(Severity::info, *before.pcie_replays, "earlier replays", "");
  }
  if (const auto retrained = growth(before.pcie_replay_rollovers, now.pcie_replay_rollovers); retrained > 0)
    note(Severity::warn, retrained, "replay rollover(s) under load", "");

  for (const auto* hop : path_to_root(report.node, gpu.pci.value_or(""))) {
    if (!hop->detail) continue;
    const auto& old = *hop->detail;
    const auto later = old.aer_after_load.value_or(AerCounts{});
    const auto where = " at " + hop->address;
    if (const auto fatal = growth(old.aer_fatal, later.fatal); fatal > 0)
      note(Severity::fail, fatal, "fatal AER error(s) under load", where);
    if (const auto lost = growth(old.aer_nonfatal, later.nonfatal); lost > 0)
      note(Severity::warn, lost, "uncorrected AER error(s) under load", where);
    if (const auto corrected = growth(old.aer_corrected, later.corrected);
        exceeds_rate(report, corrected, link_errors_per_minute)) {
      note(Severity::warn, corrected, "corrected AER errors under load", where);
    }
    if (old.aer_fatal.value_or(0) > 0) note(Severity::warn, *old.aer_fatal, "earlier fatal AER error(s)", where);
    if (old.aer_corrected.value_or(0) > many_old_errors)
      note(Severity::info, *old.aer_corrected, "earlier corrected AER errors", where);
  }
  if (evidence.empty()) return;
  findings.add(code.link_errors, severity, fmt::format("PCIe: {}", fmt::join(evidence, "; ")),
               severity > Severity::info ? Symptoms{code.link_slow} : Symptoms{});
}

void judge_nvlink_errors(const Report& report, const Gpu& gpu, Findings& findings) {
  const auto& before = gpu.link_errors;
  const auto now = gpu.latest_counters().link_errors;
  const auto recoveries = growth(before.nvlink_recoveries, now.nvlink_recoveries);
  const auto retried = growth(before.nvlink_crc, now.nvlink_crc) + growth(before.nvlink_replays, now.nvlink_replays);
  // NVLink relies on retries, so each of its links may have PCIe's share.
  if (recoveries > 0 ||
      exceeds_rate(report, retried,
                   link_errors_per_minute * std::max<std::int64_t>(1, gpu.counters().active_nvlinks.value_or(0)))) {
    findings.add(
        code.nvlink_errors, recoveries > 0 ? Severity::fail : Severity::warn,
        fmt::format("under load its NVLinks had {} recoveries, and {} CRC errors and replays", recoveries, retried),
        {code.peer_slow});
  } else if (before.nvlink_recoveries.value_or(0) > 0) {
    findings.add(code.nvlink_errors, Severity::info,
                 fmt::format("its NVLinks had {} recoveries earlier", *before.nvlink_recoveries));
  }
}

void judge_nvlink_count(const Report& report, const Gpu& gpu, Findings& findings) {
  const auto active = nvlinks_in_use(gpu);
  // MIG turns NVLink off.
  if (!active.known() || gpu.mig_enabled.value_or(false)) return;
  const Symptoms symptoms{code.peer_slow, code.nvlink_errors, code.order_nvlinks, code.baseline_link};
  if (const auto left = gpu.latest_counters().active_nvlinks; left.value_or(*active) < *active) {
    return findings.add(code.nvlink_down, Severity::fail,
                        fmt::format("{} of its {} NVLinks went down under load", *active - *left, *active), symptoms);
  }
  std::int64_t most = 0;
  int cards = 1;
  int unlinked = 0;
  bool switched = false;
  for (const auto& other : report.node.gpus) {
    if (&other != &gpu && !are_siblings(gpu, other)) continue;
    const auto links = nvlinks_in_use(other);
    most = std::max(most, links.value_or(0));
    cards += &other != &gpu ? 1 : 0;
    unlinked += links.value_or(1) == 0 ? 1 : 0;
    switched = switched || other.fabric.state.known() ||
               std::ranges::any_of(other.nvlinks.value_or({}),
                                   [](const NvLink& link) { return link.to_switch.value_or(false); });
  }
  // Bridges join pairs, so of an odd number of cards one is left over.
  if (*active == 0 && unlinked == 1 && cards % 2 == 1 && !switched) return;
  
  if (*active < most) {
    findings.add(code.nvlink_down, Severity::fail,
                 fmt::format("{} of its NVLinks are active, where a sibling has {}", *active, most), symptoms);
  } else if (switched && *active < std::ssize(gpu.nvlinks.value_or({})) && !model_of(gpu).cut_nvlinks && !(report.order && report.order->nvlinks)) {
    findings.add(code.nvlink_down, Severity::warn,
                 fmt::format("{} of its {} NVLinks to the switches are active", *active, gpu.nvlinks->size()));
  }
}

void judge_fabric(const Report& report, const Gpu& gpu, Findings& findings) {
  const auto state = gpu.fabric.state.value_or("");
  const auto status = gpu.fabric.status.value_or("success");
  const bool failed = state == "completed" && status != "success";
  if ((state == "not started" || state == "in progress" || failed) &&
      std::ranges::count(report.incidents, Trouble::fabric_not_ready, &Incident::kind) == 0) {
    // Where CUDA has started all the same, the GPU does not depend on a fabric.
    findings.add(code.fabric_not_ready, gpu.cuda.known() && !failed ? Severity::info : Severity::fail,
                 "registration with the fabric " + (failed ? "failed: " + status : "is " + state));
  }
  const auto faults = gpu.fabric.faults.value_or({});
  if (faults.empty()) return;
  const bool broken = contains(faults, "unhealthy route") || contains(faults, "unhealthy") ||
                      contains(faults, "incorrect configuration");
  findings.add(code.fabric_unhealthy, broken ? Severity::fail : Severity::warn,
               fmt::format("the fabric reports: {}", fmt::join(faults, ", ")), {code.peer_slow});
}

}  // namespace

void judge_link_health(const Report& report, const Gpu& gpu, Findings& findings) {
  findings.about(health_check, {gpu.id()});
  judge_nvlink_count(report, gpu, findings);
  judge_nvlink_errors(report, gpu, findings);
  judge_pcie_errors(report, gpu, findings);
  judge_fabric(report, gpu, findings);
}

}  // namespace gpuvet::verdict
