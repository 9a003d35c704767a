// Xid and SXid events. The kinds follow the actions in NVIDIA's Xid catalog.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "verdict/rules.hpp"

namespace gpuvet::verdict {
namespace {

enum class XidKind { application, notice, memory_notice, memory_fault, fault };

struct XidMeaning {
  int code;
  XidKind kind;
  std::string_view what;
};

constexpr auto xid_meanings = std::to_array<XidMeaning>({
    {8, XidKind::application, "a channel stopped"},
    {11, XidKind::application, "a bad command stream"},
    {13, XidKind::application, "an exception in a kernel"},
    {25, XidKind::application, "a bad command stream"},
    {31, XidKind::application, "an illegal address"},
    {32, XidKind::application, "a bad command stream"},
    {43, XidKind::application, "a program's fault"},
    {45, XidKind::application, "the clean-up after a program was ended"},
    {68, XidKind::application, "a video decoder's exception"},
    {69, XidKind::application, "a bad command"},
    {137, XidKind::application, "an illegal access to a peer"},
    {63, XidKind::memory_notice, "a row or page was marked for replacement"},
    {92, XidKind::memory_notice, "many corrected ECC errors"},
    {94, XidKind::memory_notice, "a contained ECC error"},
    {48, XidKind::memory_fault, "an uncorrectable ECC error"},
    {64, XidKind::memory_fault, "a row or page could not be replaced"},
    {95, XidKind::memory_fault, "an uncontained ECC error"},
    {140, XidKind::memory_fault, "an unrecovered ECC error"},
    {46, XidKind::fault, "the GPU stopped"},
    {62, XidKind::fault, "a microcontroller halted"},
    {74, XidKind::fault, "an NVLink error"},
    {79, XidKind::fault, "it fell off the bus"},
    {110, XidKind::fault, "a security fault"},
    {119, XidKind::fault, "a firmware timeout"},
    {120, XidKind::fault, "a firmware error"},
    {136, XidKind::fault, "a link failed to train"},
    {143, XidKind::fault, "it failed to start"},
    {155, XidKind::fault, "an NVLink went down"},
    {156, XidKind::fault, "a resource was retired"},
    {158, XidKind::fault, "a fatal timeout"},
    // The catalog asks for a reset, but programs cause it too.
    {109, XidKind::notice, "a context switch timed out"},
});

XidMeaning xid_meaning(const KernelEvent& event) {
  const auto* known = std::ranges::find(xid_meanings, event.code, &XidMeaning::code);
  if (known != xid_meanings.end()) return *known;
  const bool nvlink = event.code >= 144 && event.code <= 150;
  return {event.code, nvlink && event.fatal ? XidKind::fault : XidKind::notice,
          nvlink ? "an NVLink error" : "see NVIDIA's Xid catalog"};
}

std::string occurrence(const KernelEvent& event) {
  return fmt::format("{} time(s), last {}", event.count,
                     event.count_under_load > 0 ? "under this run's load" : "at " + event.time);
}

/// A reset leaves no line in the log. So a fault fails only while it is recent and nothing shows that it has passed.
Severity fault_severity(const KernelEvent& event, bool recovered) {
  if (event.count_under_load > 0) return Severity::fail;
  if (event.age_seconds > recent_seconds) return Severity::info;
  return recovered || event.before_reload ? Severity::warn : Severity::fail;
}

void judge_xid(const KernelEvent& event, const Gpu& gpu, Findings& findings) {
  const auto meaning = xid_meaning(event);
  const auto message = fmt::format("Xid {} ({}) {}", event.code, meaning.what, occurrence(event));
  const auto now = gpu.latest_counters();
  findings.about(health_check, {gpu.id()});
  switch (meaning.kind) {
    case XidKind::application:
    case XidKind::notice:
      return findings.add(code.log_xid_other, Severity::info,
                          message + (meaning.kind == XidKind::application ? "; programs cause this" : ""));
    case XidKind::memory_notice:
      return findings.add(code.log_xid_memory,
                          event.count_under_load == 0 ? Severity::info
                          : event.code == 94          ? Severity::fail
                                                      : Severity::warn,
                          message);
    case XidKind::memory_fault:
      return findings.add(code.log_xid_memory, fault_severity(event, now.ecc.volatile_uncorrected.value_or(1) == 0),
                          message);
    case XidKind::fault: break;
  }
  const auto severity = fault_severity(event, now.recovery_action.value_or("") == "none");
  findings.add(code.log_xid, severity, message,
               severity == Severity::info
                   ? Symptoms{}
                   : Symptoms{code.log_xid, code.gpu_recovery, code.run_hang, code.run_crash, code.gpu_error});
}

}  // namespace

void judge_kernel_log(const Node& node, Findings& findings) {
  for (const auto& event : node.kernel_log.value_or({})) {
    if (event.kind == KernelEventKind::sxid) {
      findings.about(health_check, {})
          .add(code.log_sxid, event.fatal ? fault_severity(event, false) : Severity::info,
               fmt::format("SXid {} on the NVSwitch at {}, {}: {}", event.code, event.pci, occurrence(event),
                           event.text));
    }
    for (const auto& gpu : node.gpus) {
      if (event.kind == KernelEventKind::xid && gpu.selected && gpu.pci.value_or("") == event.pci)
        judge_xid(event, gpu, findings);
    }
  }
}

}  // namespace gpuvet::verdict
