#include "formats/evidence/tools/smi_csv_fields.hpp"

#include <map>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "formats/evidence/tools/smi_tree.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

std::string element_of_field(const std::string& field) {
  static const std::map<std::string_view, std::string_view> elements{
      {"index", "index"},
      {"pci.bus_id", "address"},
      {"gpu_bus_id", "address"},
      {"driver_version", "driver_version"},
      {"clocks_event_reasons.active", "clock_reasons"},
      {"clocks_throttle_reasons.active", "clock_reasons"},
      {"clocks.sm", "clocks/sm_clock"},
      {"clocks.mem", "clocks/mem_clock"},
      {"name", "product_name"},
      {"gpu_name", "product_name"},
      {"uuid", "uuid"},
      {"gpu_uuid", "uuid"},
      {"serial", "serial"},
      {"gpu_serial", "serial"},
      {"pci.device_id", "pci/pci_device_id"},
      {"pci.sub_device_id", "pci/pci_sub_system_id"},
      {"clocks_event_reasons_counters.hw_thermal_slowdown", hw_thermal_counter_element},
      {"clocks_event_reasons_counters.hw_power_brake_slowdown", hw_power_brake_counter_element},
      {"vbios_version", "vbios_version"},
      {"inforom.img", "inforom_version/img_version"},
      {"inforom.image", "inforom_version/img_version"},
      {"display_active", "display_active"},
      {"persistence_mode", "persistence_mode"},
      {"compute_mode", "compute_mode"},
      {"gpu_recovery_action", "gpu_recovery_action"},
      {"reset_status.reset_required", "gpu_reset_status/reset_required"},
      {"reset_status.drain_and_reset_recommended", "gpu_reset_status/drain_and_reset_recommended"},
      {"fan.speed", "fan_speed"},
      {"pstate", "performance_state"},
      {"mig.mode.current", "mig_mode/current_mig"},
      {"c2c.mode", "c2c_mode"},
      {"utilization.gpu", "utilization/gpu_util"},
      {"ecc.mode.current", "ecc_mode/current_ecc"},
      {"ecc.mode.pending", "ecc_mode/pending_ecc"},
      {"pcie.link.gen.current", "pci/pci_gpu_link_info/pcie_gen/current_link_gen"},
      {"pcie.link.gen.gpucurrent", "pci/pci_gpu_link_info/pcie_gen/current_link_gen"},
      {"pcie.link.gen.max", "pci/pci_gpu_link_info/pcie_gen/max_link_gen"},
      {"pcie.link.gen.gpumax", "pci/pci_gpu_link_info/pcie_gen/max_device_link_gen"},
      {"pcie.link.width.current", "pci/pci_gpu_link_info/link_widths/current_link_width"},
      {"pcie.link.width.max", "pci/pci_gpu_link_info/link_widths/max_link_width"},
      {"memory.total", "fb_memory_usage/total"},
      {"memory.reserved", "fb_memory_usage/reserved"},
      {"memory.used", "fb_memory_usage/used"},
      {"ecc.errors.uncorrected.aggregate.sram.thresholdexceeded", "ecc_errors/aggregate/sram_threshold_exceeded"},
      {"retired_pages.single_bit_ecc.count", "retired_pages/multiple_single_bit_retirement/retired_count"},
      {"retired_pages.sbe", "retired_pages/multiple_single_bit_retirement/retired_count"},
      {"retired_pages.double_bit.count", "retired_pages/double_bit_retirement/retired_count"},
      {"retired_pages.dbe", "retired_pages/double_bit_retirement/retired_count"},
      {"retired_pages.pending", "retired_pages/pending_retirement"},
      {"remapped_rows.correctable", "remapped_rows/remapped_row_corr"},
      {"remapped_rows.uncorrectable", "remapped_rows/remapped_row_unc"},
      {"remapped_rows.pending", "remapped_rows/remapped_row_pending"},
      {"remapped_rows.failure", "remapped_rows/remapped_row_failure"},
      {"remapped_rows.histogram.low", "remapped_rows/row_remapper_histogram/row_remapper_histogram_low"},
      {"remapped_rows.histogram.none", "remapped_rows/row_remapper_histogram/row_remapper_histogram_none"},
      {"temperature.gpu", "temperature/gpu_temp"},
      {"temperature.gpu.tlimit", "temperature/gpu_temp_tlimit"},
      {"temperature.memory", "temperature/memory_temp"},
      {"power.draw", "power_readings/power_draw"},
      {"power.limit", "power_readings/power_limit"},
      {"enforced.power.limit", "power_readings/enforced_power_limit"},
      {"power.default_limit", "power_readings/default_power_limit"},
      {"power.max_limit", "power_readings/max_power_limit"},
      {"clocks.current.sm", "clocks/sm_clock"},
      {"clocks.current.memory", "clocks/mem_clock"},
      {"clocks.max.sm", "max_clocks/sm_clock"},
      {"clocks.max.memory", "max_clocks/mem_clock"},
      {"clocks.applications.graphics", "applications_clocks/graphics_clock"},
      {"clocks.default_applications.graphics", "default_applications_clocks/graphics_clock"}};
  if (const auto found = elements.find(field); found != elements.end()) return std::string(found->second);
  const auto parts = split(field, '.');
  if (parts.size() == 2 && (parts[0] == "clocks_event_reasons" || parts[0] == "clocks_throttle_reasons"))
    return clock_reason_element + parts[1];
  if (parts.size() == 2 && parts[0] == "fabric") return "fabric/" + parts[1];
  if (parts.size() == 3 && field.starts_with("fabric.health.")) return "fabric/health/" + parts[2];
  if (parts.size() != 5 || !field.starts_with("ecc.errors.") || !contains({"total", "dram", "sram"}, parts[4]))
    return "";
  return "ecc_errors/" + parts[3] + "/" + (parts[4] == "sram" ? "sram_" : "dram_") +
         (parts[2] == "corrected" ? "correctable" : "uncorrectable");
}

bool could_be_value_of(std::string_view element, std::string_view cell) {
  if (element.empty()) return true;
  if (element == "address" && address_in(cell).known()) return true;
  static const Pattern no_value{
      "(?i)^(?:N/A|Not Supported|Not Found|Insufficient Permissions|Unknown Error|ERR!"
      "|GPU is lost|GPU requires reset|.*deprecated.*)$"};
  static const Pattern words_of_a_state{
      "(?i)^(?:None|(?:GPU )?Reset|(?:Node )?Reboot|Drain.*|Recover.*|Completed"
      "|In Progress|Not Started|Default|Exclusive.*|Prohibited|P\\d+)$"};
  const bool is_free_text = element == "product_name" || element == "uuid" || element == "serial" ||
                            element.starts_with("inforom") ||
                            (element.starts_with("fabric/") && element != "fabric/state");
  if (is_free_text) return !cell.empty();
  if (element != "address" && (leading_number(cell) || flag_in(cell))) return true;
  return no_value.found_in(cell) || words_of_a_state.found_in(cell);
}

}  // namespace gpuvet::formats
