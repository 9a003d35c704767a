#include <algorithm>
#include <array>
#include <map>
#include "base/text.hpp"
#include "formats/evidence/piece.hpp"
#include "formats/evidence/words.hpp"
#include "hardware/gpus.hpp"

namespace gpuvet::formats {

namespace {

/// What is in the last brackets that look like "[10de:2330]", or else what the names tell.
std::string id_in(std::string_view heading) {
  for (auto at = heading.rfind('['); at != std::string_view::npos && at > 0; at = heading.rfind('[', at - 1)) {
    if (heading.size() > at + 10 && heading[at + 5] == ':' && heading[at + 10] == ']')
      return lower(heading.substr(at + 1, 9));
  }
  const auto device = value_after(heading, "Corporation Device ", " ");
  return std::string(contains(heading, "NVIDIA") ? "10de:" : "ffff:") + (device.size() == 4 ? lower(device) : "ffff");
}

std::string class_in(std::string_view kind) {
  if (contains(kind, "[")) return value_after(kind, "[", "]");
  for (const auto& [start, code] : {std::pair{"3D", "0302"},
                                    {"VGA", "0300"},
                                    {"PCI bridge", "0604"},
                                    {"Bridge", "0680"},
                                    {"Ethernet", "0200"},
                                    {"Infiniband", "0207"}}) {
    if (kind.starts_with(start)) return code;
  }
  return "ffff";
}

void read_link(std::string_view line, Count& generation, Count& width) {
  constexpr std::array speeds{2, 5, 8, 16, 32, 64};
  if (const auto* speed = std::ranges::find(speeds, whole_number(value_after(line, "Speed ", "G")));
      speed != speeds.end())
    generation = speed - speeds.begin() + 1;
  if (const int lanes = whole_number(value_after(line, "Width x", " ,")); lanes >= 1 && lanes <= 32) width = lanes;
}

class LspciReader {
 public:
  void add(std::string_view line) {
    if (is_lspci_heading(line)) return add_heading(line);
    auto& function = functions_.back();
    auto& detail = *function.detail;
    if (line.starts_with("LnkCap:")) read_link(line, detail.link.max_generation, detail.link.max_width);
    if (line.starts_with("LnkSta:")) read_link(line, detail.link.generation, detail.link.width);
    if (line.starts_with("ACSCtl:")) detail.acs_redirect = contains(line, "ReqRedir+") || contains(line, "CmpltRedir+");
    if (line.starts_with("Kernel driver in use:")) function.driver = value_after(line, ":", "");
    if (line.starts_with("NUMA node:")) function.numa_node = whole_number(value_after(line, ":", ""), 0);
    if (line.starts_with("Bus:"))
      bridges_[function.address.substr(0, function.address.find(':') + 1) + value_after(line, "secondary=", ",")] =
          function.address;
    if (contains(line, "Unknown header type 7f")) detail.responds = false;
  }

  Piece finish() {
    Piece piece{"lspci"};
    const bool shows_drivers =
        std::ranges::any_of(functions_, [](const PciFunction& function) { return !function.driver.empty(); });
    for (auto& function : functions_) {
      const auto bus = function.address.substr(0, function.address.rfind(':'));
      function.parent = bridges_.contains(bus) && bridges_[bus] != function.address ? bridges_[bus] : "pci" + bus;
      if (function.driver.empty()) function.driver = shows_drivers ? "none" : "not shown";
    }
    piece.node.pci = functions_;
    for (const auto& function : functions_) {
      if (function.is_nvidia_gpu() && piece.node.gpus.size() < most_gpus) add_gpu(function, piece);
    }
    return piece;
  }

 private:
  static constexpr std::size_t most_functions = 8192;

  void add_heading(std::string_view line) {
    if (functions_.size() == most_functions) throw InputError("lspci lists more than 8,192 functions");
    const auto rest = line.substr(line.find(' ') + 1);
    functions_.push_back({.address = pci_address_in(line.substr(0, line.find(' '))).value(),
                          .id = id_in(rest),
                          .class_code = class_in(rest.substr(0, rest.find(": "))),
                          .description = value_after(rest, ": ", "("),
                          .detail = PciDetail{}});
    if (contains(line, "(rev ff)")) functions_.back().detail->responds = false;
    is_virtual_ |= std::ranges::any_of(
        std::array{"Red Hat", "Amazon", "VMware", "Microsoft", "Google", "XenSource", "440FX", "440BX", "82G33"},
        [&](const char* maker) { return contains(line, maker); });
  }

  void add_gpu(const PciFunction& function, Piece& piece) const {
    const auto& link = function.detail->link;
    const auto* above = piece.node.find_function(function.parent);
    const auto model = gpu_model({.pci_id = function.id});
    auto& gpu = piece.node.gpus.emplace_back(Gpu{.pci = function.address,
                                                 .name = model.known() ? std::string(model.name) : function.description,
                                                 .pcie = link,
                                                 .card_pcie_generation = link.max_generation});
    if (!function.id.ends_with("ffff")) gpu.pci_id = function.id;
    if (is_virtual_ || above != nullptr)
      piece.node.host.virtualization = std::string(is_virtual_ ? "virtual machine" : "none");
    if (above != nullptr && !is_virtual_ && link.max_generation.known())
      gpu.pcie.max_generation =
          std::min(*link.max_generation, above->detail->link.max_generation.value_or(*link.max_generation));
    if (function.detail->responds.value_or(true)) return;
    // A laptop switches its GPU off while the one in its CPU draws the screen.
    const auto draws = [](const PciFunction& any) {
      return any.class_code == "0300" && (contains(any.description, "Intel") || contains(any.description, "AMD"));
    };
    if (std::ranges::count_if(functions_, &PciFunction::is_nvidia_gpu) > 1 || model.is_data_centre() ||
        (std::ranges::none_of(functions_, draws) && !model.is_mobile() && !contains(function.description, "Mobile")))
      piece.incidents.push_back(
          {Trouble::gpu_lost, {own_gpu(piece.node.gpus.size() - 1)}, "lspci", "it no longer answers on the PCI bus"});
  }

  std::vector<PciFunction> functions_;
  /// For each bus, the bridge above it.
  std::map<std::string, std::string> bridges_;
  bool is_virtual_ = false;
};

}  // namespace

bool is_lspci_heading(std::string_view line) {
  const auto space = line.find(' ');
  return space >= 7 && space <= 16 && line[space - 2] == '.' && pci_address_in(line.substr(0, space)) &&
         contains(line.substr(space), ": ");
}

Piece read_lspci(const Lines& lines) {
  LspciReader reader;
  for (const auto& line : lines) reader.add(trim(line));
  return reader.finish();
}

}  // namespace gpuvet::formats
