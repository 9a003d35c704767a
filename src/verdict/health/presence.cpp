#include <fmt/format.h>

#include <algorithm>

#include "model/occupancy.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {

namespace {

/// The driver keeps a GPU bound that it has lost or could not start, and NVML leaves it out.
std::optional<std::string> sign_of_loss(const Node& node, const PciFunction& function) {
  if (function.driver != "nvidia") return std::nullopt;
  if (function.detail && !function.detail->responds.value_or(true)) return "it no longer answers on the PCI bus";
  // Where other GPUs are hidden, this one may have been reset long ago and be hidden too.
  const auto bound = std::ranges::count_if(
      *node.pci, [](const PciFunction& any) { return any.is_nvidia_gpu() && any.driver == "nvidia"; });
  const bool others_hidden = bound > std::ssize(node.gpus) + 1;
  for (const auto& event : node.kernel_log.value_or({})) {
    if (event.pci != function.address || event.before_reload || (others_hidden && event.age_seconds > recent_seconds))
      continue;
    if (event.kind == KernelEventKind::init_failed) return "the driver could not start it at " + event.time;
    if (event.kind == KernelEventKind::xid && event.code == 79)
      return "it fell off the bus at " + event.time + " (Xid 79)";
  }
  return std::nullopt;
}

}  // namespace

void judge_usage(const Report& report, const Gpu& gpu, Findings& findings) {
  findings.about(health_check, {gpu.id()});
  if (std::ranges::count(gpu.usage.processes.value_or({}), ProcessKind::mps_server, &GpuProcess::kind) > 0) {
    findings.add(code.gpu_mps, Severity::info, "it is served by MPS, whose limits apply to gpuvet too");
  }
  if (const auto user = other_user(gpu); user && (report.request.level == Level::passive || report.request.force)) {
    findings.add(code.gpu_in_use, Severity::info, *user);
  }
}

void judge_presence(const Node& node, Findings& findings) {
  // With no working GPU, a missing driver is the one cause, and has its own finding.
  if (!node.pci.known()) return;
  int hidden = 0;
  for (const auto& function : *node.pci) {
    const auto is_here = [&](const Gpu& gpu) { return gpu.pci.value_or("") == function.address; };
    if (!function.is_nvidia_gpu() || std::ranges::any_of(node.gpus, is_here)) continue;
    // A sandbox may show the bus and none of its drivers. A working GPU that seems to have none gives that away.
    const bool drivers_shown = std::ranges::count(*node.pci, "nvidia", &PciFunction::driver) > 0;
    if (function.driver == "none" && drivers_shown && !node.gpus.empty()) {
      findings.about(health_check, {function.address})
          .add(code.gpu_unbound, Severity::fail, "it is on the PCI bus, and no driver has taken it");
    } else if (const auto sign = sign_of_loss(node, function)) {
      findings.about(health_check, {function.address}).add(code.gpu_lost, Severity::fail, *sign);
    } else if (node.gpus.empty()) {
      continue;
    } else if (function.driver == "nouveau") {
      findings.about(health_check, {function.address})
          .add(code.driver_nouveau, Severity::warn, "nouveau has taken it, so CUDA cannot use it");
    } else {
      ++hidden;
    }
  }
  if (hidden > 0) {
    findings.about(health_check, {})
        .add(code.gpu_hidden, Severity::info,
             fmt::format("{} more GPU(s) on the PCI bus belong to another job, container or virtual machine", hidden));
  }
}

}  // namespace gpuvet::verdict
