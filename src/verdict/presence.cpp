#include <fmt/format.h>

#include <algorithm>

#include "verdict/rules.hpp"

namespace gpuvet::verdict {

void judge_presence(const Node& node, Findings& findings) {
  // With no working GPU, a missing driver is the one cause, and has its own finding.
  if (node.gpus.empty() || !node.pci.known()) return;
  int hidden = 0;
  for (const auto& function : *node.pci) {
    const auto is_here = [&](const Gpu& gpu) { return gpu.pci.value_or("") == function.address; };
    if (!function.is_nvidia_gpu() || std::ranges::any_of(node.gpus, is_here)) continue;
    // A sandbox may show the bus and none of its drivers. A working GPU that seems to have none gives that away.
    const bool drivers_shown = std::ranges::count(*node.pci, "nvidia", &PciFunction::driver) > 0;
    if (function.driver == "none" && drivers_shown) {
      findings.about("health", {function.address})
          .add("gpu.unbound", Severity::fail, "it is on the PCI bus, and no driver has taken it");
    } else {
      ++hidden;
    }
  }
  if (hidden > 0) {
    findings.about("health", {})
        .add("gpu.hidden", Severity::info,
             fmt::format("{} more GPU(s) on the PCI bus belong to another job, container or virtual machine", hidden));
  }
}

}  // namespace gpuvet::verdict
