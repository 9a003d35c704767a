// What stands around the GPUs: InfiniBand ports, ACS and the IOMMU.
#include <fmt/format.h>

#include <algorithm>

#include "model/topology.hpp"
#include "verdict/links/paths.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {
namespace {

// Many servers leave ports without a cable. One that is down stands out only where this share of them is sound.
constexpr double cabled_share = 0.75;
// A slow port stands out where this share of the active ones is faster.
constexpr double faster_share = 0.5;

// A Blackwell board reaches its NVSwitches through one card of this many functions.
constexpr std::ptrdiff_t management_functions = 4;

/// Without root its product data cannot be read, and its shape must tell.
bool manages_switches(const Node& node, const Nic& nic) {
  const auto card = [](const Nic& any) { return any.pci.substr(0, any.pci.rfind('.')); };
  const auto is_blackwell_module = [](const Gpu& gpu) {
    return model_of(gpu).form == Form::sxm && model_of(gpu).capability >= 100;
  };
  return nic.manages_switches.value_or(std::ranges::count(node.nics, card(nic), card) == management_functions &&
                                       std::ranges::any_of(node.gpus, is_blackwell_module));
}

/// The ports under a GPU's own switch carry its traffic. Others serve storage, and may differ by design.
std::vector<Nic> compute_ports(const Node& node) {
  std::vector<Nic> all;
  std::vector<Nic> near;
  for (const auto& nic : node.nics) {
    if (nic.link_layer.value_or("") != "InfiniBand" || !nic.state.known() || manages_switches(node, nic)) continue;
    all.push_back(nic);
    if (std::ranges::any_of(node.gpus, [&](const Gpu& gpu) { return share_switch(node, gpu, Gpu{.pci = nic.pci}); }))
      near.push_back(nic);
  }
  return near.empty() ? all : near;
}

void judge_infiniband(const Node& node, Findings& findings) {
  const auto ports = compute_ports(node);
  double best = 0;
  for (const auto& port : ports) best = std::max(best, port.active() ? port.gbit_per_s.value_or(0) : 0);
  const auto sound = [&](const Nic& port) { return port.active() && port.gbit_per_s.value_or(best) >= best; };
  const auto sound_ports = static_cast<double>(std::ranges::count_if(ports, sound));
  const auto odd = sound_ports >= cabled_share * std::ssize(ports) ? Severity::warn : Severity::info;
  for (const auto& port : ports) {
    if (sound(port)) continue;
    findings.about(health_check, {}, {port.name});
    if (port.active()) {
      findings.add(
          code.network_port_slow,
          sound_ports >= faster_share * std::ranges::count_if(ports, &Nic::active) ? Severity::warn : Severity::info,
          fmt::format("{} runs at {:g} Gb/s, and others at {:g}", port.name, *port.gbit_per_s, best));
    } else if (port.physical_state.value_or("") == "linkup") {
      findings.add(
          code.network_port_down, Severity::warn,
          fmt::format("{} has a link but is in state {}: no subnet manager has set it up", port.name, *port.state), {},
          Remedy::fix_software);
    } else {
      findings.add(code.network_port_down, odd,
                   fmt::format("{} is {} ({})", port.name, *port.state, port.physical_state.value_or("no link")));
    }
  }
}

}  // namespace

void judge_platform(const Node& node, Findings& findings) {
  judge_infiniband(node, findings);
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
