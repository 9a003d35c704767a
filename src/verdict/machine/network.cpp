// The state and rate of RDMA ports, and the cards that have them.
#include <fmt/format.h>
#include "model/topology.hpp"
#include "verdict/machine/part_findings.hpp"
#include "verdict/machine/ports.hpp"

namespace gpuvet::verdict {

namespace {

// Many ports have no cable. One that never came up is a fault only where more than half of its like, and this many, are
// up.
constexpr std::ptrdiff_t least_cabled = 3;

bool has_been_up(const Nic& nic) {
  return nic.lid.value_or(0) > 0 ||
         std::ranges::any_of(
             std::array{"port_rcv_data", "port_xmit_data", "link_downed", "carrier_up_count"},
             [&](const char* name) { return nic.counters.contains(name) && nic.counters.at(name) > 0; });
}

void judge_down_port(const Port& port, const std::vector<Port>& alike, PartFindings& found) {
  const auto up = std::ranges::count_if(alike, &Port::has_link);
  const bool stands_out = up >= least_cabled && 2 * up > std::ssize(alike);
  if (!has_been_up(*port.nic) && !stands_out)
    return found.not_seen(port->label(), "network ports", "down, and never up since boot, as a port with no cable is");
  // A RoCE port follows its interface.
  const bool set_down = !port->is_infiniband() && !port->enabled.value_or(true);
  found.add(
      port->label(), code.network_port_down, Severity::fail,
      fmt::format("the port is down ({}), {}",
                  set_down ? "its interface is not set up" : port->physical_state.value_or("no link"),
                  has_been_up(*port.nic) ? "and has been up since boot" : fmt::format("while {} like it are up", up)),
      set_down ? Remedy::fix_software : Remedy::service);
}

void judge_rate(const Port& port, const std::vector<Port>& active, PartFindings& found) {
  if (!port->gbit_per_s.known()) return found.not_seen(port->label(), "port rate", port->gbit_per_s.why().text());
  const auto rate = [](const Port& any) { return any->gbit_per_s.value_or(0); };
  const auto faster = std::ranges::count_if(active, [&](const Port& other) { return rate(other) > rate(port); });
  // Of two ports that are no rails, each may lead to a network of its own.
  const bool odd = 2 * faster >= std::ssize(active) && (faster > 1 || port.under_gpu_switch);
  if (faster > 0)
    found.add(port->label(), code.network_port_slow, odd ? Severity::warn : Severity::info,
              fmt::format("the port runs at {:g} Gb/s, and others at {:g}", rate(port),
                          rate(std::ranges::max(active, {}, rate))));
}

/// It warns where more than half have another value. `fact` is unknown for a port that does not count.
template <class Fact>
void judge_odd_one(const Port& port, const std::vector<Port>& alike, const FindingKind& kind, const char* what,
                   Fact fact, PartFindings& found) {
  const auto own = fact(port);
  std::map<std::decay_t<decltype(*own)>, int> counts;
  int all = 0;
  for (const auto& other : alike) {
    if (const auto theirs = fact(other); theirs.known()) {
      ++counts[*theirs];
      ++all;
    }
  }
  if (!own.known() || counts.size() < 2) return;
  const auto [usual, most] = *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  if (usual != *own)
    found.add(port->label(), kind, 2 * most > all ? Severity::warn : Severity::info,
              fmt::format("its {} is {}, and {} on {} like port(s)", what, *own, usual, most));
}

double own_link_gb_per_s(const Node& node, const Nic& nic) {
  const auto* function = node.find_function(nic.pci);
  if (function == nullptr || !function->detail) return 0;
  return pcie_gb_per_s(function->detail->link.generation.value_or(0), function->detail->link.width.value_or(0));
}

void judge_card_link(const Node& node, const Port& port, const std::vector<Port>& active, PartFindings& found) {
  if (const auto words = degraded_link(node, port->pci); !words.empty())
    return found.add(port->label(), code.network_card_link, Severity::warn, words);
  const double own = own_link_gb_per_s(node, *port.nic);
  if (own == 0) return;
  // A virtual machine hides the slot, so only the other cards can tell.
  const auto faster =
      std::ranges::count_if(active, [&](const Port& other) { return own_link_gb_per_s(node, *other.nic) > own; });
  if (node.host.in_virtual_machine() && 2 * faster > std::ssize(active)) {
    found.add(port->label(), code.network_card_link, Severity::warn,
              "its PCIe link is slower than those of like cards");
  } else if (8 * own < port->gbit_per_s.value_or(0) && !node.host.in_virtual_machine()) {
    found.add(port->label(), code.network_card_link, Severity::info,
              fmt::format("its slot carries {:.0f} Gb/s, and the port {:g}", 8 * own, *port->gbit_per_s));
  }
}

void judge_port(const Node& node, const Port& port, const std::vector<Port>& alike, PartFindings& found) {
  if (!port->answers) {
    found.add(port->label(), code.network_card_error, Severity::warn, "the card did not answer in time",
              Remedy::retest);
    found.not_seen(port->label(), "network ports", "the card did not answer");
  }
  judge_odd_one(
      port, alike, code.network_firmware, "firmware",
      [](const Port& any) { return any->board_id.known() ? any->firmware : Text(); }, found);
  if (port.is_down()) return judge_down_port(port, alike, found);
  if (!port->state.known())
    return port->answers ? found.not_seen(port->label(), "network ports", port->state.why().text()) : void();
  if (!port->active())
    return found.add(
        port->label(), code.network_port_down, Severity::warn,
        fmt::format("the port has a link but is in state {}: no subnet manager has set it up", *port->state),
        Remedy::fix_software);
  auto active = alike;
  std::erase_if(active, [](const Port& other) { return !other->active(); });
  judge_rate(port, active, found);
  judge_card_link(node, port, active, found);
  // A host's own ports may each lead to a network of its own.
  if (port.under_gpu_switch || alike.size() > 2)
    judge_odd_one(
        port, active, code.network_mtu, "MTU",
        [](const Port& any) { return any->enabled.value_or(true) ? any->mtu : Count(); }, found);
}

void judge_card_log(const Node& node, PartFindings& found) {
  for (const auto& event : events_of(node, KernelEventKind::card_error)) {
    const auto card = std::ranges::find(node.nics, event.pci, &Nic::pci);
    found.add(card == node.nics.end() ? event.pci : card->name, code.network_card_error,
              !is_current(event) ? Severity::info
              : event.fatal      ? Severity::fail
                                 : Severity::warn,
              fmt::format("the kernel log has, {}: {}", occurrence(event), event.text));
  }
}

/// A probe that fails leaves a function with no driver, beside others of its kind that have one.
void judge_unbound_cards(const Node& node, PartFindings& found) {
  if (!node.pci.known()) return;
  for (const auto& function : *node.pci) {
    if (!function.is_network() || function.driver != "none" || function.virtual_function.value_or(false)) continue;
    const auto works = [&](const Nic& nic) {
      return nic.rdma && node.find_function(nic.pci) != nullptr && node.find_function(nic.pci)->id == function.id;
    };
    if (const auto others = std::ranges::count_if(node.nics, works); others > 0) {
      found.add(function.address, code.network_card_error, others >= least_cabled ? Severity::fail : Severity::warn,
                fmt::format("the card has no driver, while {} like it have", others));
    } else if (function.class_code == "0207") {
      found.not_seen(function.address, "network ports", "no driver has taken this InfiniBand card");
    }
  }
}

void judge_gpudirect(const Node& node, const std::vector<Port>& ports, PartFindings& found) {
  const auto could_use_it = [](const Gpu& gpu) {
    return !is_geforce(gpu.name.value_or("GeForce")) && !model_of(gpu).is_mobile() && model_of(gpu).capability != 121;
  };
  if (node.software.gpudirect_rdma.value_or(GpuDirect::dma_buf) == GpuDirect::none &&
      std::ranges::any_of(node.gpus, could_use_it) &&
      std::ranges::any_of(rails_of(ports), [](const Port& port) { return port->active() && !port->is_efa(); }))
    found.add("", code.network_no_gpudirect, Severity::warn,
              "nvidia_peermem is not loaded, and DMA-BUF needs the open kernel modules and Linux 5.12");
}

}  // namespace

void judge_network(const Report& report, Findings& findings) {
  const auto& node = report.node;
  const auto ports = ports_of(node);
  PartFindings found;
  for (const auto& port : ports) {
    judge_port(node, port, like_ports(ports, port), found);
    judge_port_errors(report, *port.nic, found);
  }
  judge_card_log(node, found);
  judge_unbound_cards(node, found);
  judge_gpudirect(node, ports, found);
  found.hand_to(findings, network_check);
}

}  // namespace gpuvet::verdict
