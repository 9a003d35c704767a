// The text of nvidia-smi -q. Its indentation is the tree.
#include <algorithm>
#include <map>
#include "base/text.hpp"
#include "formats/evidence/smi_tree.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

namespace {

/// Most of the XML's names are the text's, with underscores. These are the others.
std::string element_for(const std::string& path) {
  static const std::map<std::string_view, std::string_view> renamed{
      {"product name", "product_name"},
      {"gpu uuid", "uuid"},
      {"serial number", "serial"},
      {"minor number", "minor_number"},
      {"vbios version", "vbios_version"},
      {"multigpu board", "multigpu_board"},
      {"board part number", "board_part_number"},
      {"gpu part number", "gpu_part_number"},
      {"display active", "display_active"},
      {"persistence mode", "persistence_mode"},
      {"mig mode/current", "mig_mode/current_mig"},
      {"gpu c2c mode", "c2c_mode"},
      {"gpu recovery action", "gpu_recovery_action"},
      {"gsp firmware version", "gsp_firmware_version"},
      {"fan speed", "fan_speed"},
      {"performance state", "performance_state"},
      {"compute mode", "compute_mode"},
      {"utilization/gpu", "utilization/gpu_util"},
      {"ecc mode/current", "ecc_mode/current_ecc"},
      {"ecc mode/pending", "ecc_mode/pending_ecc"},
      {"inforom version/image version", "inforom_version/img_version"},
      {"pci/device id", "pci/pci_device_id"},
      {"pci/replays since reset", "pci/replay_counter"},
      {"pci/replay number rollovers", "pci/replay_rollover_counter"},
      {"pci/gpu link info/pcie generation/max", "pci/pci_gpu_link_info/pcie_gen/max_link_gen"},
      {"pci/gpu link info/pcie generation/current", "pci/pci_gpu_link_info/pcie_gen/current_link_gen"},
      {"pci/gpu link info/pcie generation/device max", "pci/pci_gpu_link_info/pcie_gen/max_device_link_gen"},
      {"pci/gpu link info/link width/max", "pci/pci_gpu_link_info/link_widths/max_link_width"},
      {"pci/gpu link info/link width/current", "pci/pci_gpu_link_info/link_widths/current_link_width"},
      {"retired pages/single bit ecc", "retired_pages/multiple_single_bit_retirement/retired_count"},
      {"retired pages/double bit ecc", "retired_pages/double_bit_retirement/retired_count"},
      {"retired pages/pending page blacklist", "retired_pages/pending_blacklist"},
      {"retired pages/pending", "retired_pages/pending_blacklist"},
      {"remapped rows/correctable error", "remapped_rows/remapped_row_corr"},
      {"remapped rows/uncorrectable error", "remapped_rows/remapped_row_unc"},
      {"remapped rows/pending", "remapped_rows/remapped_row_pending"},
      {"remapped rows/remapping failure occurred", "remapped_rows/remapped_row_failure"},
      {"remapped rows/bank remap availability histogram/low",
       "remapped_rows/row_remapper_histogram/row_remapper_histogram_low"},
      {"remapped rows/bank remap availability histogram/none",
       "remapped_rows/row_remapper_histogram/row_remapper_histogram_none"},
      {"temperature/gpu current temp", "temperature/gpu_temp"},
      {"temperature/gpu t.limit temp", "temperature/gpu_temp_tlimit"},
      {"temperature/gpu shutdown temp", "temperature/gpu_temp_max_threshold"},
      {"temperature/gpu slowdown temp", "temperature/gpu_temp_slow_threshold"},
      {"temperature/memory current temp", "temperature/memory_temp"},
      {"temperature/memory max operating temp", "temperature/gpu_temp_max_mem_threshold"},
      {"gpu power readings/instantaneous power draw", "gpu_power_readings/instant_power_draw"},
      {"clocks/sm", "clocks/sm_clock"},
      {"clocks/memory", "clocks/mem_clock"},
      {"max clocks/sm", "max_clocks/sm_clock"},
      {"max clocks/memory", "max_clocks/mem_clock"},
      {"applications clocks/graphics", "applications_clocks/graphics_clock"},
      {"default applications clocks/graphics", "default_applications_clocks/graphics_clock"}};
  if (const auto found = renamed.find(path); found != renamed.end()) return std::string(found->second);
  auto name = path;
  std::erase(name, '-');
  std::ranges::replace(name, ' ', '_');
  if (!name.starts_with("clocks_event_reasons/") && !name.starts_with("clocks_throttle_reasons/")) return name;
  const auto reason = name.substr(name.rfind('/') + 1);
  return "clocks_event_reasons/clocks_event_reason_" + (reason == "idle"                    ? "gpu_idle"
                                                        : reason == "display_clock_setting" ? "display_clocks_setting"
                                                                                            : reason);
}

class QueryReader {
 public:
  void add(const std::string& line) {
    const auto text = trim(line);
    const auto indent = line.find_first_not_of(" \t");
    if (const auto address = text.starts_with("GPU ") ? pci_address_in(text.substr(4)) : std::nullopt;
        address && !contains(text.substr(4), " ")) {
      gpu_ = log_.append_child("gpu");
      gpu_.append_attribute("id") = address->c_str();
      gpu_indent_ = indent;
      above_.clear();
      return;
    }
    const auto colon = std::min(text.find(" :"), text.find(": "));
    const auto key = lower(trim(text.substr(0, colon)));
    const std::string value(colon == std::string_view::npos ? "" : trim(text.substr(colon + 2)));
    if (gpu_.empty() || indent <= gpu_indent_) return put(log_, key, value);
    std::erase_if(above_, [&](const auto& heading) { return heading.first >= indent; });
    const auto path = above_.empty() ? key : above_.back().second + "/" + key;
    if (above_.size() < deepest) above_.emplace_back(indent, path);
    if (path.starts_with("processes/")) return add_process_fact(key, value);
    if (!path.starts_with("mig device")) put(gpu_, path, value);
  }

  pugi::xml_node log() const { return log_; }

 private:
  // Real dumps have about 5 levels, and 70 keys in one place.
  static constexpr std::size_t deepest = 8, most_keys = 400;

  void put(pugi::xml_node parent, const std::string& path, const std::string& value) {
    if (parent != counted_) keys_ = 0;
    counted_ = parent;
    if (!value.empty() && ++keys_ < most_keys) put_element(parent, element_for(path), value);
  }

  void add_process_fact(const std::string& key, const std::string& value) {
    static const std::map<std::string_view, const char*> names{
        {"process id", "pid"}, {"type", "type"}, {"name", "process_name"}, {"used gpu memory", "used_memory"}};
    if (key == "process id") {
      put_element(gpu_, "processes/listed", "yes");
      process_ = gpu_.child("processes").append_child("process_info");
    }
    if (names.contains(key) && !value.starts_with("Not available")) put_element(process_, names.at(key), value);
  }

  pugi::xml_document document_;
  pugi::xml_node log_ = document_.append_child("log"), gpu_, process_, counted_;
  std::size_t gpu_indent_ = 0, keys_ = 0;
  std::vector<std::pair<std::size_t, std::string>> above_;
};

}  // namespace

Piece read_smi_query(const Lines& lines) {
  if (lines.size() == 1) throw InputError("the output of nvidia-smi -q ends after its heading");
  QueryReader reader;
  for (const auto& line : lines) reader.add(line);
  Piece piece{"nvidia-smi -q"};
  read_smi_tree(reader.log(), piece);
  // With -d there are no names. A dump that has one has all, and the clocks come near its end.
  for (const auto gpu : reader.log().children("gpu")) {
    const auto has = [&](const char* element) { return !gpu.child(element).empty(); };
    if (has("product_name") && (!has("ecc_mode") || (!has("clocks") && !has("processes"))) && piece.incidents.empty())
      piece.incidents.push_back({Trouble::library_error,
                                 {},
                                 "the dump",
                                 std::string("it is cut short at GPU ") + gpu.attribute("id").value()});
  }
  return piece;
}

}  // namespace gpuvet::formats
