#include "inventory/network/nics.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/text.hpp"
#include "os/files.hpp"

namespace gpuvet::inventory {
namespace {

bool is_pci_address(const std::string& name) {
  return std::ranges::count(name, ':') == 2 && name.size() >= 12 && name[name.size() - 2] == '.';
}

/// "4: ACTIVE" is "active".
Text read_port_state(const Path& file) {
  return read_text(file).map([](const std::string& text) { return lower(trim(text.substr(text.find(':') + 1))); });
}

void read_rdma_ports(const Path& device, Nic& nic) {
  for (const auto& number : os::list_folder(device / "ports")) {
    if (nic.active()) return;
    const auto port = device / "ports" / number;
    nic.link_layer = read_text(port / "link_layer");
    nic.state = read_port_state(port / "state");
    nic.physical_state = read_port_state(port / "phys_state");
    // "200 Gb/sec (4X HDR)"
    nic.gbit_per_s =
        read_text(port / "rate").map([](const std::string& rate) { return std::strtod(rate.c_str(), nullptr); });
  }
}

void read_interface(const Path& interface, Nic& nic) {
  nic.link_layer = std::string("Ethernet");
  nic.state = read_text(interface / "operstate");
  const auto megabits = read_count(interface / "speed").value_or(-1);
  nic.gbit_per_s = megabits > 0 ? Real(static_cast<double>(megabits) / 1000)
                                : Unknown{Absence::not_supported, "the driver gives no speed"};
}

/// On a Blackwell board, one card of several functions leads to the NVSwitches. The product data of some functions says
/// so.
void mark_switch_managers(const Path& root, std::vector<Nic>& nics) {
  std::map<std::string, std::vector<Nic*>> cards;
  for (auto& nic : nics) {
    if (nic.link_layer.value_or("") == "InfiniBand") cards[nic.pci.substr(0, nic.pci.rfind('.'))].push_back(&nic);
  }
  for (const auto& [address, functions] : cards) {
    // Reading it is slow, and needs root.
    const auto data =
        functions.size() > 1 ? read_bytes(root / "sys/bus/pci/devices" / functions[0]->pci / "vpd") : Text();
    if (!data.known()) continue;
    const bool marked =
        contains(*data, "SW_MNG") ||
        contains(read_bytes(root / "sys/bus/pci/devices" / functions.back()->pci / "vpd").value_or(""), "SW_MNG");
    for (Nic* nic : functions) nic->manages_switches = marked;
  }
}

}  // namespace

std::vector<Nic> read_nics(const Path& root) {
  std::vector<Nic> nics;
  // An RDMA device comes first, and stands for the network interface of the same function too.
  for (const bool rdma : {true, false}) {
    const auto folder = root / "sys/class" / (rdma ? "infiniband" : "net");
    for (const auto& name : os::list_folder(folder)) {
      auto device = resolved(folder / name / "device");
      if (device.filename().string().starts_with("virtio")) device = device.parent_path();
      const std::string address = device.filename();
      if (!is_pci_address(address) || std::ranges::count(nics, address, &Nic::pci) > 0) continue;
      (rdma ? read_rdma_ports : read_interface)(folder / name, nics.emplace_back(Nic{name, address, rdma}));
    }
  }
  mark_switch_managers(root, nics);
  return nics;
}

}  // namespace gpuvet::inventory
