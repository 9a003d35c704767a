// nvidia-smi --query-gpu and --query-remapped-rows, read by the header.
#include <algorithm>
#include <map>
#include <span>
#include "base/text.hpp"
#include "formats/evidence/smi_tree.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

namespace {

/// Empty cells stay. A spreadsheet may add quotes or change the separator, and nvidia-smi puts what is no value in
/// brackets.
std::vector<std::string> cells_of(std::string_view line) {
  std::vector<std::string> cells;
  const char separator = contains(line, ";") ? ';' : contains(line, "\t") ? '\t' : ',';
  for (std::size_t start = 0; start <= line.size();) {
    const auto end = std::min(line.find(separator, start), line.size());
    auto cell = trim(line.substr(start, end - start));
    for (const char opening : {'"', '['}) {
      if (cell.size() > 1 && cell.front() == opening) cell = cell.substr(1, cell.size() - 2);
    }
    cells.emplace_back(cell);
    start = end + 1;
  }
  return cells;
}

std::vector<std::string> fields_of(std::string_view header) {
  auto fields = cells_of(header);
  for (auto& field : fields) field = lower(trim(field.substr(0, field.find('['))));
  return fields;
}

/// Empty for a field that no rule needs.
std::string element_of_field(const std::string& field) {
  static const std::map<std::string_view, std::string_view> elements{
      {"index", "index"},
      {"name", "product_name"},
      {"gpu_name", "product_name"},
      {"uuid", "uuid"},
      {"gpu_uuid", "uuid"},
      {"serial", "serial"},
      {"gpu_serial", "serial"},
      {"pci.device_id", "pci/pci_device_id"},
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
    return "clocks_event_reasons/clocks_event_reason_" + parts[1];
  if (parts.size() == 2 && parts[0] == "fabric") return "fabric/" + parts[1];
  if (parts.size() == 3 && field.starts_with("fabric.health.")) return "fabric/health/" + parts[2];
  if (parts.size() != 5 || !field.starts_with("ecc.errors.") || !contains({"total", "dram", "sram"}, parts[4]))
    return "";
  return "ecc_errors/" + parts[3] + "/" + (parts[4] == "sram" ? "sram_" : "dram_") +
         (parts[2] == "corrected" ? "correctable" : "uncorrectable");
}

bool is_address_field(const std::string& field) { return field == "pci.bus_id" || field == "gpu_bus_id"; }

void put_row(pugi::xml_node log, const std::vector<std::string>& fields, const std::vector<std::string>& cells) {
  auto gpu = log.append_child("gpu");
  for (std::size_t column = 0; column < fields.size(); ++column) {
    const auto& field = fields[column];
    const auto& cell = cells[column];
    const bool has_total = field.starts_with("ecc.errors.") && field.ends_with("ram") &&
                           contains(fields, field.substr(0, field.rfind('.')) + ".total");
    if (is_address_field(field)) gpu.append_attribute("id") = cell.c_str();
    if (field == "driver_version") put_element(log, field, cell);
    if (const auto element = element_of_field(field); !element.empty() && !has_total)
      put_element(gpu, element,
                  field.starts_with("remapped_rows.") && (field.ends_with("pending") || field.ends_with("failure")) &&
                          cell == "1"
                      ? "yes"
                      : cell);
    if (!field.ends_with("_reasons.active") || !cell.starts_with("0x")) continue;
    // In the order of NVML's bits.
    auto mask = std::strtoull(cell.c_str(), nullptr, 16);
    for (const auto* reason : clock_reason_names) {
      put_element(gpu, std::string("clocks_event_reasons/clocks_event_reason_") + reason,
                  mask % 2 == 1 ? "active" : "not active");
      mask /= 2;
    }
  }
}

}  // namespace

bool is_smi_csv_header(std::string_view line) {
  constexpr std::size_t most_fields = 1000;
  if (line.empty() || (std::isalpha(static_cast<unsigned char>(line[0])) == 0 && line[0] != '"') ||
      line.size() > 50 * most_fields)
    return false;
  const auto fields = contains(line, ",") || contains(line, ".") ? fields_of(line) : std::vector<std::string>{};
  const auto is_known = [](const std::string& field) {
    return !element_of_field(field).empty() || is_address_field(field) || field == "driver_version";
  };
  const auto is_telling = [&](const std::string& field) {
    return is_known(field) && (field.find_first_of("._") != std::string::npos || field == "uuid");
  };
  const auto is_a_name = [](const std::string& field) { return field.find_first_of(" =:") == std::string::npos; };
  return fields.size() <= most_fields && std::ranges::all_of(fields, is_a_name) && !contains(fields, "pid") &&
         (std::ranges::any_of(fields, is_telling) || (fields.size() > 1 && std::ranges::all_of(fields, is_known)));
}

Piece read_smi_csv(const Lines& lines) {
  const auto fields = fields_of(lines.front());
  Piece piece{"nvidia-smi's CSV"};
  pugi::xml_document document;
  const auto log = document.append_child("log");
  for (const auto& line : std::span(lines).subspan(1)) {
    const auto cells = cells_of(line);
    if (cells.size() == fields.size()) {
      put_row(log, fields, cells);
    } else if (&line == &lines.back() && cells.size() > 2 && cells.size() < fields.size()) {
      piece.incidents.push_back({Trouble::library_error, {}, "the dump", "its last row is cut short"});
    } else if (cells.size() == 1 && fields.size() > 1) {
      break;
    }
  }
  read_smi_tree(log, piece);
  if (piece.node.gpus.empty()) throw InputError("nvidia-smi's CSV has a header, and no row that fits it");
  piece.numbered = contains(fields, "index");
  if (std::ranges::none_of(fields, is_address_field) && !contains(fields, "uuid") && !contains(fields, "gpu_uuid"))
    piece.gpus = Piece::Gpus::counts;
  return piece;
}

}  // namespace gpuvet::formats
