// What stands around the GPUs: ACS and the IOMMU.

#include "verdict/rules/links/paths.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::verdict {

void judge_platform(const Node& node, Findings& findings) {
  std::vector<std::string> gpus;
  for (const auto& gpu : node.gpus) {
    if (gpu.selected && !gpu.mig) gpus.push_back(gpu.id());
  }
  // A virtual machine needs both.
  if (const auto settings = peer_obstacles(node, gpus); !settings.empty() && node.host.bare_metal()) {
    findings.add(code.link_acs_iommu, Severity::info, {health_check},
                 {"PCIe traffic between GPUs may be slowed or broken", settings});
  }
}

}  // namespace gpuvet::verdict
