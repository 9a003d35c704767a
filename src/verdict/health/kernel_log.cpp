// Xid and SXid events.
#include <fmt/format.h>
#include "hardware/xids.hpp"
#include "verdict/machine/part_findings.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {

namespace {

// One or two may be chance, or one program's fault.
constexpr std::int64_t many_times = 10;
constexpr std::size_t several_programs = 2;

/// A reset leaves no line in the log. So a fault fails only while it is recent and nothing shows that it has passed.
Severity fault_severity(const KernelEvent& event, bool recovered) {
  if (event.count_under_load > 0) return Severity::fail;
  if (!is_current(event)) return Severity::info;
  return recovered || event.before_reload ? Severity::warn : Severity::fail;
}

bool recurs(const KernelEvent& event) { return event.count >= many_times && is_current(event); }

/// Where most GPUs have it, the cause is in what they share: the driver, or the programs.
bool follows_the_gpu(const Node& node, const KernelEvent& event) {
  const auto alike = std::ranges::count_if(*node.kernel_log, [&](const KernelEvent& other) {
    return other.kind == event.kind && other.code == event.code && recurs(other);
  });
  return recurs(event) && event.programs.size() >= several_programs && (alike == 1 || 2 * alike < node.cards());
}

void judge_xid(const Node& node, const KernelEvent& event, const Gpu& gpu, Findings& findings) {
  const auto meaning = xid_meaning(event.code, event.fatal);
  auto message = fmt::format("Xid {} ({}) {}", event.code, meaning.what, occurrence(event));
  const auto now = gpu.latest_counters();
  const auto add = [&](const FindingKind& kind, Severity severity, Symptoms explains = {}) {
    findings.about(health_check, {gpu.id()}).add(kind, severity, message, std::move(explains), meaning.remedy);
    findings.retitle(xid_title("Xid", event.code, meaning));
  };
  if (meaning.nvlink && findings.has(code.gpu_lost, Severity::fail)) return add(code.log_xid_other, Severity::info);

  switch (meaning.kind) {
    case XidKind::program: message += "; programs cause this"; [[fallthrough]];
    case XidKind::software:
    case XidKind::notice: return add(code.log_xid_other, Severity::info);
    case XidKind::suspect:
      if (!follows_the_gpu(node, event)) return add(code.log_xid_other, Severity::info);
      message += fmt::format("; it has struck {}", fmt::join(event.programs, ", "));
      return add(code.log_xid, Severity::warn);
    case XidKind::corrected:
      return recurs(event) ? add(code.log_xid, Severity::warn) : add(code.log_xid_other, Severity::info);
    case XidKind::warning: return add(code.log_xid, is_current(event) ? Severity::warn : Severity::info);
    case XidKind::memory_notice:
      if (event.count_under_load > 0)
        return add(code.log_xid_memory, event.code == xid_contained_ecc ? Severity::fail : Severity::warn);
      return add(code.log_xid_memory, recurs(event) ? Severity::warn : Severity::info);
    case XidKind::memory_fault:
      return add(code.log_xid_memory, fault_severity(event, now.ecc.volatile_uncorrected.value_or(1) == 0));
    case XidKind::fault: break;
  }
  const auto severity = fault_severity(event, now.recovery_action.value_or("") == recovery::none);
  add(code.log_xid, severity,
      severity == Severity::info
          ? Symptoms{}
          : Symptoms{code.log_xid, code.gpu_recovery, code.run_hang, code.run_crash, code.gpu_error});
}

void judge_sxid(const KernelEvent& event, Findings& findings) {
  const auto meaning = sxid_meaning(event.code, event.fatal);
  const bool warns =
      meaning.kind == XidKind::warning ? is_current(event) : meaning.kind == XidKind::corrected && recurs(event);
  findings.about(health_check, {}, {event.pci})
      .add(code.log_sxid,
           event.fatal ? fault_severity(event, false)
           : warns     ? Severity::warn
                       : Severity::info,
           fmt::format("SXid {} on the NVSwitch at {}, {}: {}", event.code, event.pci, occurrence(event), event.text),
           {}, meaning.remedy);
  findings.retitle(xid_title("SXid", event.code, meaning));
}

}  // namespace

void judge_kernel_log(const Node& node, Findings& findings) {
  for (const auto& event : node.kernel_log.value_or({})) {
    if (event.kind == KernelEventKind::sxid) judge_sxid(event, findings);
    for (const auto& gpu : node.gpus) {
      if (event.kind == KernelEventKind::xid && gpu.selected && gpu.pci.value_or("") == event.pci)
        judge_xid(node, event, gpu, findings);
    }
  }
}

}  // namespace gpuvet::verdict
