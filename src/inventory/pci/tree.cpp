#include "inventory/pci/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.hpp"
#include "inventory/pci/config_space.hpp"
#include "inventory/pci/names.hpp"
#include "os/files.hpp"

namespace gpuvet::inventory {
namespace {

Path function_folder(const Path& root, const std::string& address) { return root / "sys/bus/pci/devices" / address; }

/// "16.0 GT/s PCIe" is generation 4.
Count read_generation(const Path& file) {
  constexpr std::array<std::int64_t, 6> whole_gigatransfers{2, 5, 8, 16, 32, 64};
  auto speed = read_count(file);
  if (!speed.known()) return speed;
  const auto* found = std::ranges::find(whole_gigatransfers, *speed);
  if (found == whole_gigatransfers.end()) return Unknown{Absence::not_supported, "an unknown link speed"};
  return found - whole_gigatransfers.begin() + 1;
}

/// A function with no link of its own reads as 0, 63 or 255 lanes.
Count read_width(const Path& file) {
  auto lanes = read_count(file);
  if (lanes.known() && (*lanes < 1 || *lanes > 32)) return Unknown{Absence::not_supported, "no link"};
  return lanes;
}

/// Each line of `resource` is "start end flags"; the first six are the BARs.
std::vector<std::int64_t> bar_sizes(const std::string& resource) {
  std::vector<std::int64_t> sizes;
  auto lines = split(resource, '\n');
  lines.resize(6);
  for (const auto& line : lines) {
    char* rest = nullptr;
    const auto start = std::strtoull(line.c_str(), &rest, 16);
    const auto end = std::strtoull(rest, nullptr, 16);
    if (end > start) sizes.push_back(static_cast<std::int64_t>(end - start + 1));
  }
  return sizes;
}

Text read_iommu(const Path& root, const Path& folder) {
  if (resolved(root / "sys/class/iommu").empty()) return Unknown{Absence::not_supported, "sysfs does not say"};
  if (resolved(folder / "iommu_group").empty()) return std::string("off");
  return read_text(folder / "iommu_group/type").map([](const std::string& type) {
    return std::string(type == "identity" ? "passthrough" : "translating");
  });
}

void read_aer(const Path& folder, PciDetail& detail) {
  detail.aer_corrected = parse_count(read_keyed(folder / "aer_dev_correctable", "TOTAL_ERR_COR"));
  detail.aer_nonfatal = parse_count(read_keyed(folder / "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL"));
  detail.aer_fatal = parse_count(read_keyed(folder / "aer_dev_fatal", "TOTAL_ERR_FATAL"));
}

PciDetail read_detail(const Path& root, const std::string& address) {
  const auto folder = function_folder(root, address);
  PciDetail detail;
  detail.link = read_pcie_link(root, address);
  const auto config = read_bytes(folder / "config");
  decode_config_space(config, detail);
  // The class is in bytes 9 to 11. The vendor will not do: a virtual function's reads as all ones too.
  detail.responds = config.map(
      [](const std::string& bytes) { return bytes.size() < 12 || bytes.substr(8, 4) != "\xff\xff\xff\xff"; });
  detail.iommu = read_iommu(root, folder);
  read_aer(folder, detail);
  detail.bar_bytes = read_text(folder / "resource").map(bar_sizes);
  // The driver fills in the VBIOS when it first starts a GPU. An administrator may have told it to leave one alone.
  const auto facts = root / "proc/driver/nvidia/gpus" / address / "information";
  if (read_keyed(facts, "Video BIOS:").value_or("").starts_with("??") &&
      read_keyed(facts, "GPU Excluded:").value_or("") != "Yes")
    detail.never_started = true;
  return detail;
}

PciFunction read_function(const Path& root, const std::string& address) {
  const auto folder = function_folder(root, address);
  const auto number = [&](const char* file) { return read_count(folder / file).value_or(0xffff); };
  PciFunction function;
  function.address = address;
  function.parent = resolved(folder).parent_path().filename();
  function.id = fmt::format("{:04x}:{:04x}", number("vendor"), number("device"));
  function.class_code = fmt::format("{:04x}", number("class") >> 8);
  std::error_code unbound;
  function.driver = std::filesystem::read_symlink(folder / "driver", unbound).filename();
  if (unbound) function.driver = "none";
  function.numa_node = read_count(folder / "numa_node");
  if (function.numa_node.value_or(0) < 0)
    function.numa_node = Unknown{Absence::not_supported, "the firmware names none"};
  function.cpu_affinity = read_text(folder / "local_cpulist");
  if (function.is_network() && present(folder / "physfn")) function.virtual_function = true;
  return function;
}

}  // namespace

std::string pci_address(unsigned domain, unsigned bus, unsigned device) {
  return fmt::format("{:04x}:{:02x}:{:02x}.0", domain, bus, device);
}

PcieLink read_pcie_link(const Path& root, const std::string& address) {
  const auto folder = function_folder(root, address);
  return {read_generation(folder / "current_link_speed"), read_width(folder / "current_link_width"),
          read_generation(folder / "max_link_speed"), read_width(folder / "max_link_width")};
}

PciFunction read_pci_errors(const Path& root, const std::string& address) {
  PciFunction function{.address = address, .detail = PciDetail{}};
  read_aer(function_folder(root, address), *function.detail);
  return function;
}

Reading<std::vector<PciFunction>> read_pci_tree(const Path& root, const std::vector<std::string>& devices) {
  std::vector<PciFunction> functions;
  for (const auto& address : os::list_folder(function_folder(root, ""))) {
    functions.push_back(read_function(root, address));
  }
  if (functions.empty()) return Unknown{Absence::not_supported, "sysfs shows no PCI devices, as in a sandbox"};
  describe_functions(root, functions);

  for (auto leaf = functions.begin(); leaf != functions.end(); ++leaf) {
    if (!leaf->is_nvidia() && !contains(devices, leaf->address)) continue;
    for (auto at = leaf; at != functions.end() && !at->detail;
         at = std::ranges::find(functions, at->parent, &PciFunction::address)) {
      at->detail = read_detail(root, at->address);
    }
  }
  return functions;
}

}  // namespace gpuvet::inventory
