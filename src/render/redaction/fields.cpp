#include "render/redaction/fields.hpp"

#include <map>
#include <string>

#include "base/text.hpp"

namespace gpuvet::redaction {
namespace {

/// Each name is PARENT.FIELD as in the JSON, or *.FIELD for that field in any record.
/// Declare a field harmless only if no user, job or administrator chooses its value.
const std::map<std::string, Treatment>& treatments() {
  static const auto table = [] {
    std::map<std::string, Treatment> all;
    const auto declare = [&](Treatment treatment, std::string_view names) {
      for (const auto& name : split(names, ' ')) all[name] = treatment;
    };
    declare(Treatment::host, "*.host *.hosts *.hostname *.incident_host");
    declare(Treatment::file, "*.file *.files *.path request.disk replay.output");
    declare(Treatment::secret, "replay.command");
    declare(Treatment::identifier,
            "*.check *.checks *.required *.metric *.unit *.operation findings.code waivers.code episodes.code "
            "order_lines.item metrics.name series.name series.x_name parts.days nics.state nics.counters "
            "nics.counters_after_load "
            "host.virtualization host.container");
    declare(Treatment::harmless,
            "*.version host.os host.kernel host.architecture host.vendor host.model host.firmware host.cpu "
            "software.driver software.kernel_module software.nvml software.cuda_driver software.cuda_runtime "
            "gpus.name gpus.pci_id board.part_number board.vbios board.inforom_image board.inforom_oem "
            "board.inforom_ecc board.gsp_firmware board.subsystem_id limits.allowed_cpus limits.allowed_memory_nodes "
            "units.name units.firmware "
            "pci.id pci.class_code pci.description pci.driver nics.board_id nics.firmware "
            "drives.model drives.firmware file_systems.type host_health.governor memory_controllers.modules "
            "order.vbios order.drive_model devices.model devices.part_number order_lines.ordered order_lines.delivered "
            "order.model order.driver hosts.model hosts.driver distributions.group facts.values baseline.model");
    return all;
  }();
  return table;
}

}  // namespace

Treatment treatment_of(std::string_view parent, std::string_view field) {
  for (const auto owner : {parent, std::string_view("*")}) {
    const auto found = treatments().find(std::string(owner) + "." + std::string(field));
    if (found != treatments().end()) return found->second;
  }
  return Treatment::free_text;
}

}  // namespace gpuvet::redaction
