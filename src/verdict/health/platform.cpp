// What stands around the GPUs: ACS and the IOMMU.

#include "verdict/links/paths.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {

void judge_platform(const Node& node, Findings& findings) {
  findings.about(health_check, {});
  std::vector<std::string> gpus;
  for (const auto& gpu : node.gpus) {
    if (gpu.selected && !gpu.mig) gpus.push_back(gpu.id());
  }
  // A virtual machine needs both.
  if (const auto settings = peer_obstacles(node, gpus); !settings.empty() && node.host.bare_metal()) {
    findings.add(code.link_acs_iommu, Severity::info, "PCIe traffic between GPUs may be slowed or broken" + settings);
  }
}

}  // namespace gpuvet::verdict
