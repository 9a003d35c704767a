#include "formats/evidence/smi_tree.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <pugixml.hpp>
#include <set>
#include <span>

#include "base/text.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {
namespace {

using Paths = std::initializer_list<const char*>;

/// An element's facts. Where schemas differ in a name, the first path that has a value counts.
class Element {
 public:
  explicit Element(pugi::xml_node node) : node_(node) {}
  Element operator[](const char* path) const { return Element(node_.first_element_by_path(path)); }
  pugi::xml_node node() const { return node_; }

  Text text(Paths paths) const {
    auto why = not_in_the_files();
    for (const char* path : paths) {
      const std::string value(trim(node_.first_element_by_path(path).child_value()));
      const auto words = lower(value);
      if (value.empty()) continue;
      if (contains(words, "gpu is lost") || contains(words, "requires reset")) return Unknown{Absence::gpu_lost, value};
      if (contains(words, "unknown error") || words == "err!") return Unknown{Absence::error, value};
      if (contains(words, "insufficient permissions")) return Unknown{Absence::no_permission, ""};
      if (words != "n/a" && !contains(words, "deprecated") && !contains(words, "not supported")) return value;
      why = {Absence::not_supported, ""};
    }
    return why;
  }
  Text word(Paths paths) const { return text(paths).map(lower); }

  /// "700.00 W", "16x" and "P0".
  Real real(Paths paths) const {
    const auto value = text(paths);
    if (!value.known()) return value.why();
    const char* start = value->c_str() + (value->starts_with('P') ? 1 : 0);
    char* end = nullptr;
    const double number = std::strtod(start, &end);
    if (end == start || !(std::abs(number) < 1e12))
      throw InputError(fmt::format("<{}> must be a number, and is \"{:.40}\"", *paths.begin(), *value));
    return number;
  }
  Count count(Paths paths) const {
    return real(paths).map([](double number) { return static_cast<std::int64_t>(number); });
  }
  Count mebibytes(const char* path) const {
    return count({path}).map([](auto size) { return size << 20; });
  }
  Flag flag(Paths paths) const {
    return word(paths).map(
        [](const std::string& value) { return contains({"yes", "enabled", "active", "true"}, value); });
  }

  /// Of those that have a value.
  Count sum(Paths paths) const {
    auto total = count({*paths.begin()});
    for (const auto* path = paths.begin() + 1; path != paths.end(); ++path) {
      if (const auto part = count({*path}); part.known() && total.why().kind != Absence::error)
        total = total.value_or(0) + *part;
    }
    return total;
  }

 private:
  pugi::xml_node node_;
};

Ecc dump_ecc(const Element& gpu) {
  // Before Turing, errors are counted as single and double bits.
  const auto corrected = [](const Element& part) {
    return part.sum({"dram_correctable", "sram_correctable", "single_bit/total"});
  };
  const auto uncorrected = [](const Element& part) {
    return part.sum({"dram_uncorrectable", "sram_uncorrectable", "sram_uncorrectable_parity",
                     "sram_uncorrectable_secded", "double_bit/total"});
  };
  const auto errors = gpu["ecc_errors"];
  const auto rows = gpu["remapped_rows"];
  auto repair = errors.flag({"channel_repair_pending"});
  if (errors.flag({"tpc_repair_pending"}).value_or(false)) repair = true;
  return {
      gpu.flag({"ecc_mode/current_ecc"}),
      gpu.flag({"ecc_mode/pending_ecc"}),
      corrected(errors["volatile"]),
      uncorrected(errors["volatile"]),
      corrected(errors["aggregate"]),
      uncorrected(errors["aggregate"]),
      rows.count({"remapped_row_corr"}),
      rows.count({"remapped_row_unc"}),
      rows.flag({"remapped_row_pending"}),
      rows.flag({"remapped_row_failure"}),
      gpu["retired_pages"].flag({"pending_retirement", "pending_blacklist"}),
      rows.count({"row_remapper_histogram/row_remapper_histogram_low"}),
      rows.count({"row_remapper_histogram/row_remapper_histogram_none"}),
      gpu["retired_pages"].sum({"multiple_single_bit_retirement/retired_count", "double_bit_retirement/retired_count"}),
      errors.flag({"aggregate/sram_threshold_exceeded"}),
      repair,
      errors.flag({"unrepairable_memory"})};
}

Clocks dump_clocks(const Element& gpu) {
  Reading<std::vector<ClockEvent>> events = not_in_the_files();
  for (std::size_t bit = 0; bit < clock_reason_names.size(); ++bit) {
    const auto on =
        gpu.flag({fmt::format("clocks_event_reasons/clocks_event_reason_{}", clock_reason_names[bit]).c_str(),
                  fmt::format("clocks_throttle_reasons/clocks_throttle_reason_{}", clock_reason_names[bit]).c_str()});
    if (!on.known()) continue;
    auto active = events.value_or({});
    if (*on) active.push_back(static_cast<ClockEvent>(bit));
    events = active;
  }
  return {gpu.count({"clocks/sm_clock"}),
          gpu.count({"max_clocks/sm_clock"}),
          gpu.count({"clocks/mem_clock"}),
          gpu.count({"max_clocks/mem_clock"}),
          gpu.count({"performance_state"}),
          events,
          gpu.count({"applications_clocks/graphics_clock"}),
          gpu.count({"default_applications_clocks/graphics_clock"})};
}

Fabric dump_fabric(const Element& fabric) {
  std::vector<std::string> faults;
  if (fabric.word({"health/bandwidth"}).value_or("") == "degraded")
    faults.emplace_back(fabric_fault::degraded_bandwidth);
  if (fabric.flag({"health/route_recovery_in_progress"}).value_or(false))
    faults.emplace_back(fabric_fault::route_recovery);
  if (fabric.flag({"health/route_unhealthy"}).value_or(false)) faults.emplace_back(fabric_fault::unhealthy_route);
  if (fabric.flag({"health/access_timeout_recovery"}).value_or(false))
    faults.emplace_back(fabric_fault::access_timeout);
  if (fabric.word({"health/incorrect_configuration"}).value_or("none") != "none")
    faults.emplace_back(fabric_fault::incorrect_configuration);
  if (const auto summary = fabric.word({"health/summary"}).value_or("healthy");
      summary != "healthy" && (faults.empty() || summary == fabric_fault::unhealthy))
    faults.push_back(summary);
  return {fabric.word({"state"}), fabric.word({"status"}), faults};
}

Usage dump_usage(const Element& gpu) {
  std::vector<GpuProcess> processes;
  for (const auto node : gpu["processes"].node().children("process_info")) {
    const Element process(node);
    processes.push_back(
        {process.count({"pid"}).value_or(0),
         contains(process.word({"type"}).value_or(""), "g") ? ProcessKind::graphics : ProcessKind::compute,
         process.text({"process_name"}), process.mebibytes("used_memory")});
  }
  const auto mode = gpu.word({"compute_mode"}).map([](const std::string& name) {
    return name == "prohibited" ? ComputeMode::prohibited
           : name == "default"  ? ComputeMode::shared
                                : ComputeMode::exclusive_process;
  });
  return {mode, gpu.flag({"persistence_mode"}), gpu.flag({"display_active"}), gpu.count({"utilization/gpu_util"}),
          processes};
}

Text dump_recovery_action(const Element& gpu) {
  if (gpu.flag({"gpu_reset_status/reset_required"}).value_or(false)) return std::string(recovery::reset);
  if (gpu.flag({"gpu_reset_status/drain_and_reset_recommended"}).value_or(false))
    return std::string(recovery::drain_and_reset);
  return gpu.word({"gpu_recovery_action"}).map([](const std::string& words) {
    return words == "node reboot" ? recovery::reboot : words == "gpu reset" ? recovery::reset : words;
  });
}

Gpu dump_gpu(const Element& from, int index) {
  Gpu gpu{.index = whole_number(from.text({"index"}).value_or(""), index),
          .uuid = from.text({"uuid"}),
          .name = from.text({"product_name"})};
  if (const auto address = pci_address_in(from.node().attribute("id").value())) gpu.pci = *address;
  gpu.nvlinks = not_in_the_files();
  gpu.device_minor = from.count({"minor_number"});
  gpu.mig_enabled = from.flag({"mig_mode/current_mig"});
  gpu.c2c_link = from.flag({"c2c_mode"});
  gpu.virtual_gpu =
      from.word({"gpu_virtualization_mode/virtualization_mode"}).map([](const auto& mode) { return mode == "vgpu"; });
  gpu.board = {
      from.text({"serial"}),
      from.text({"board_part_number", "gpu_part_number"}),
      from.text({"vbios_version"}),
      from.text({"inforom_version/img_version"}),
      from.text({"inforom_version/oem_object"}),
      from.text({"inforom_version/ecc_object"}),
      from.text({"gsp_firmware_version"}),
      from.word({"inforom_version/img_version"}).map([](const auto& version) { return contains(version, "corrupt"); }),
      from.flag({"multigpu_board"})};
  // The device's four digits come first, and then the vendor's.
  gpu.pci_id = from.word({"pci/pci_device_id"}).map([](const std::string& id) {
    return "10de:" + id.substr(id.starts_with("0x") ? 2 : 0, 4);
  });
  if (const auto status = from.word({"vgpu_software_licensed_product/license_status"});
      status.known() && gpu.virtual_gpu.value_or(false))
    gpu.licensed = !status->starts_with("unlicensed");
  gpu.memory = {from.mebibytes("fb_memory_usage/total"), from.mebibytes("fb_memory_usage/reserved"),
                from.mebibytes("fb_memory_usage/used"), from.mebibytes("bar1_memory_usage/total"),
                from.mebibytes("bar1_memory_usage/used")};
  gpu.clocks = dump_clocks(from);
  const auto power = from[from.node().child("gpu_power_readings").empty() ? "power_readings" : "gpu_power_readings"];
  gpu.power = {power.real({"instant_power_draw", "power_draw"}),
               power.real({"current_power_limit", "enforced_power_limit", "power_limit"}),
               power.real({"default_power_limit"}), power.real({"max_power_limit"})};
  const auto heat = from["temperature"];
  gpu.thermal = {heat.count({"gpu_temp"}),
                 heat.count({"memory_temp"}),
                 heat.count({"gpu_temp_slow_threshold"}),
                 heat.count({"gpu_temp_max_threshold"}),
                 from.count({"fan_speed"}),
                 heat.count({"gpu_temp_tlimit"}),
                 heat.count({"gpu_temp_max_mem_threshold"})};
  gpu.ecc = dump_ecc(from);
  const auto link = from["pci/pci_gpu_link_info"];
  gpu.pcie = {link.count({"pcie_gen/current_link_gen"}), link.count({"link_widths/current_link_width"}),
              link.count({"pcie_gen/max_link_gen"}), link.count({"link_widths/max_link_width"})};
  gpu.card_pcie_generation = link.count({"pcie_gen/max_device_link_gen"});
  gpu.link_errors = {from.count({"pci/replay_counter"}), from.count({"pci/replay_rollover_counter"})};
  gpu.recovery_action = dump_recovery_action(from);
  gpu.fabric = dump_fabric(from["fabric"]);
  gpu.usage = dump_usage(from);
  return gpu;
}

/// A sick GPU has an error's name in place of its values.
std::optional<Incident> dump_trouble(const Gpu& gpu) {
  for (const auto& why : {gpu.name.why(), gpu.thermal.gpu_c.why(), gpu.memory.total_bytes.why(), gpu.power.draw_w.why(),
                          gpu.clocks.sm_mhz.why(), gpu.ecc.enabled.why(), gpu.ecc.volatile_uncorrected.why(),
                          gpu.ecc.remap_failed.why(), gpu.recovery_action.why()}) {
    if (why.kind == Absence::gpu_lost) return Incident{Trouble::gpu_lost, {gpu.id()}, "the dump", why.detail};
  }
  if (gpu.memory.total_bytes.why().kind == Absence::error || gpu.thermal.gpu_c.why().kind == Absence::error) {
    return Incident{Trouble::gpu_lost, {gpu.id()}, "the dump", "its memory or temperature could not be read"};
  }
  return std::nullopt;
}

}  // namespace

void put_element(pugi::xml_node parent, std::string_view path, const std::string& value) {
  for (const auto& name : split(path, '/'))
    parent = parent.child(name.c_str()).empty() ? parent.append_child(name.c_str()) : parent.child(name.c_str());
  if (parent.text().empty()) parent.text().set(value.c_str());
}

void read_smi_tree(pugi::xml_node log, Piece& piece) {
  const Element dump(log);
  auto& node = piece.node;
  piece.gpus = Piece::Gpus::lists;
  piece.made = dump.text({"timestamp"}).value_or("");
  piece.attached_gpus = std::max(piece.attached_gpus, dump.count({"attached_gpus"}).value_or(0));
  node.software.driver = dump.text({"driver_version"});
  node.software.cuda_driver = dump.text({"cuda_version"});
  for (const auto element : log.children("gpu")) {
    if (node.gpus.size() == most_gpus) throw InputError("it has more than 1,024 GPUs");
    const auto& gpu = node.gpus.emplace_back(dump_gpu(Element(element), static_cast<int>(node.gpus.size())));
    if (gpu.virtual_gpu.value_or(false) ||
        Element(element).word({"gpu_virtualization_mode/virtualization_mode"}).value_or("") == "pass-through")
      node.host.virtualization = std::string("virtual machine");
    if (const auto trouble = dump_trouble(gpu))
      piece.incidents.emplace_back(*trouble).gpus = {own_gpu(node.gpus.size() - 1)};
  }
}

Piece read_smi_xml(const Lines& lines) {
  const auto xml = fmt::format("{}", fmt::join(lines, "\n"));
  pugi::xml_document document;
  const auto parsed = document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed || document.child("nvidia_smi_log").empty())
    throw InputError(fmt::format("the XML is cut or damaged at byte {}: {}", parsed.offset, parsed.description()));
  Piece piece{"nvidia-smi -q -x"};
  // A loop over `nvidia-smi -i N` leaves several dumps in one file.
  std::set<std::string> earlier;
  for (const auto dump : document.children("nvidia_smi_log")) {
    const auto first = std::ssize(piece.node.gpus);
    read_smi_tree(dump, piece);
    const std::span added(piece.node.gpus.begin() + first, piece.node.gpus.end());
    for (const auto& gpu : added) {
      if (earlier.contains(gpu.pci.value_or("-")))
        throw InputError(fmt::format(
            "it holds several dumps of the GPU at {}. Give each dump a file, and use gpuvet compare", *gpu.pci));
      const auto lacks = [](const auto& fact) { return !fact.known() && fact.why().kind == Absence::not_read; };
      if ((lacks(gpu.ecc.enabled) || lacks(gpu.name)) && !dump_trouble(gpu))
        throw InputError("it lacks a GPU's name or ECC mode. Save all of: nvidia-smi -q -x");
    }
    for (const auto& gpu : added) earlier.insert(gpu.pci.value_or(""));
  }
  return piece;
}

}  // namespace gpuvet::formats
