#include "inventory/host/fabric_manager.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "hardware/gpus.hpp"
#include "inventory/host/kernel_log.hpp"
#include "os/files.hpp"

namespace gpuvet::inventory {
namespace {

bool needs_fabric_manager(const Node& node, const PciFunction& function) {
  if (!function.is_nvidia_gpu()) return function.is_nvswitch();
  // From Blackwell on, a board's switches are not on the PCI bus.
  const auto model = gpu_model({.pci_id = function.id});
  return node.host.bare_metal() && model.form == Form::sxm && model.capability >= 100;
}

/// `process` is its folder in /proc.
std::optional<std::int64_t> read_fabric_mode(const Path& root, const Path& process) {
  Path config = "/usr/share/nvidia/nvswitch/fabricmanager.cfg";
  const auto words = split(read_bytes(process / "cmdline").value_or(""), '\0');
  for (std::size_t place = 0; place < words.size(); ++place) {
    if ((words[place] == "-c" || words[place] == "--config") && place + 1 < words.size()) config = words[place + 1];
    if (words[place].starts_with("--config=")) config = words[place].substr(words[place].find('=') + 1);
  }
  // Under the GPU operator it runs in a container, which has its own files.
  for (const auto& top : {process / "root", root}) {
    const auto mode = parse_count(read_keyed(top / config.relative_path(), "FABRIC_MODE="));
    if (mode.known()) return *mode;
  }
  return std::nullopt;
}

}  // namespace

void read_fabric_manager(const Path& root, bool sees_host_processes, Node& node) {
  auto& software = node.software;
  const auto functions = node.pci.value_or({});
  const auto is_module = [](const PciFunction& function) {
    return function.is_nvidia_gpu() && gpu_model({.pci_id = function.id}).is_module();
  };
  if (std::ranges::any_of(functions, is_module)) software.driver_age_seconds = read_driver_age(root);

  if (std::ranges::none_of(functions, [&](const PciFunction& any) { return needs_fabric_manager(node, any); })) {
    software.fabric_manager = Unknown{Absence::not_supported, "there is no NVSwitch on the PCI bus"};
  } else if (!sees_host_processes) {
    software.fabric_manager = Unknown{Absence::no_permission, "the host's processes are hidden from here"};
  } else {
    const auto processes = os::list_folder(root / "proc");
    const auto manager = std::ranges::find_if(processes, [&](const std::string& entry) {
      return read_text(root / "proc" / entry / "comm").value_or("").starts_with("nv-fabricmanage");
    });
    software.fabric_manager = manager != processes.end();
    if (manager != processes.end()) software.fabric_mode = read_fabric_mode(root, root / "proc" / *manager);
  }
}

}  // namespace gpuvet::inventory
