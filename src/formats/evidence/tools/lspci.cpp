// lspci, at any level of detail, with or without numeric ids.
#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "formats/evidence/reader.hpp"
#include "formats/evidence/words.hpp"
#include "hardware/gpus.hpp"

namespace gpuvet::formats {
namespace {

constexpr std::size_t max_pci_functions = 8192;

/// "10de:2330". What the description does not tell is "ffff".
std::string pci_id_in(std::string_view description) {
  static const Pattern numeric{R"(.*\[(?P<id>[[:xdigit:]]{4}:[[:xdigit:]]{4})\])"};
  static const Pattern unnamed{R"(Corporation Device (?P<device>[[:xdigit:]]{4})\b)"};
  if (const auto match = numeric.search(description)) return lower(match["id"]);
  const auto device = unnamed.search(description)["device"];
  return (contains(description, "NVIDIA") ? "10de:" : "ffff:") + lower(device.empty() ? "ffff" : device);
}

std::string class_code_of(std::string_view name) {
  for (const auto& [start, code] : {std::pair{"3D", "0302"},
                                    {"VGA", "0300"},
                                    {"PCI bridge", "0604"},
                                    {"Bridge", "0680"},
                                    {"Ethernet", "0200"},
                                    {"Infiniband", "0207"}}) {
    if (name.starts_with(start)) return code;
  }
  return "ffff";
}

class LspciReader : public Reader {
 public:
  using Reader::Reader;

  bool read_function(const Match& line) {
    static const Pattern virtual_hardware{"Red Hat|Amazon|VMware|Microsoft|Google|XenSource|440FX|440BX|82G33"};
    const auto address = address_in(line["pci"]);
    if (!address.known()) return false;
    const auto description = line.after();
    const auto [known, is_new] = places_.try_emplace(*address, functions_.size());
    current_ = known->second;
    if (is_new) {
      if (functions_.size() == max_pci_functions) throw InputError("lspci lists more than 8,192 functions");
      functions_.push_back({.address = *address,
                            .id = pci_id_in(description),
                            .class_code = line.has("code") ? line.text("code") : class_code_of(line["class"]),
                            .description = std::string(trim(description.substr(0, description.find('(')))),
                            .detail = PciDetail{}});
      lines_.emplace_back();
    }
    has_link_state_ = false;
    lines_[current_] = here();
    if (contains(description, "(rev ff)")) detail().responds = false;
    is_virtual_ |= virtual_hardware.found_in(description);
    return true;
  }

  void read_link(const Match& line) {
    constexpr std::array speeds{2, 5, 8, 16, 32, 64};
    // grep leaves the links of other functions below a GPU's heading.
    if (has_link_state_) return;
    auto& link = detail().link;
    const bool is_state = line.has("state");
    if (const auto* speed = std::ranges::find(speeds, whole_number(line["speed"])); speed != speeds.end())
      (is_state ? link.generation : link.max_generation) = speed - speeds.begin() + 1;
    auto& width = is_state ? link.width : link.max_width;
    if (const int lanes = whole_number(line["width"]); lanes >= 1 && lanes <= 32)
      width = std::min<std::int64_t>(lanes, width.value_or(lanes));
    awaits_link_state_ = !is_state;
    has_link_state_ = is_state;
  }

  void read_acs(const Match& line) {
    detail().acs_redirect = contains(line.after(), "ReqRedir+") || contains(line.after(), "CmpltRedir+");
  }
  void read_driver(const Match& line) { functions_[current_].driver = line["driver"]; }
  void read_numa_node(const Match& line) { functions_[current_].numa_node = whole_number(line["node"], 0); }
  void read_dead_header(const Match&) { detail().responds = false; }
  void read_bus(const Match& line) {
    const auto& address = functions_[current_].address;
    bridges_[address.substr(0, address.find(':') + 1) + line.text("bus")] = address;
  }

  void finish() override {
    if (awaits_link_state_) mark_incomplete("it is cut short at " + functions_[current_].address);
    const bool shows_drivers =
        std::ranges::any_of(functions_, [](const PciFunction& function) { return !function.driver.empty(); });
    for (auto& function : functions_) {
      const auto bus = function.address.substr(0, function.address.rfind(':'));
      function.parent = bridges_.contains(bus) && bridges_[bus] != function.address ? bridges_[bus] : "pci" + bus;
      if (function.driver.empty()) function.driver = shows_drivers ? "none" : "not shown";
    }
    // The line that names the driver is a function's last, and is lost where the file is cut.
    if (functions_[current_].driver == "none") functions_[current_].driver = "not shown";
    output.node.pci = functions_;
    for (std::size_t place = 0; place < functions_.size(); ++place) {
      if (functions_[place].is_nvidia_gpu()) add_nvidia_gpu(functions_[place], lines_[place]);
    }
  }

 private:
  PciDetail& detail() { return *functions_[current_].detail; }

  void add_nvidia_gpu(const PciFunction& function, const Source& source) {
    const auto& link = function.detail->link;
    const auto* above = output.node.find_function(function.parent);
    const auto model = gpu_model({.pci_id = function.id});
    auto& gpu = add_gpu(Gpu{.pci = function.address,
                            .name = model.known() ? std::string(model.name) : function.description,
                            .pcie = link,
                            .card_pcie_generation = link.max_generation});
    output.gpu_lines.back() = source;
    if (!function.id.ends_with("ffff")) gpu.pci_id = function.id;
    if (is_virtual_ || above != nullptr)
      output.node.host.virtualization = std::string(is_virtual_ ? "virtual machine" : "none");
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
      output.incidents.push_back({IncidentKind::gpu_lost,
                                  {own_gpu(output.node.gpus.size() - 1)},
                                  "lspci",
                                  "it no longer answers on the PCI bus",
                                  std::vector{source}});
  }

  std::vector<PciFunction> functions_;
  std::vector<Source> lines_;
  std::map<std::string, std::size_t> places_;
  std::size_t current_ = 0;
  /// For each bus, the bridge above it.
  std::map<std::string, std::string> bridges_;
  bool is_virtual_ = false, awaits_link_state_ = false, has_link_state_ = false;
};

}  // namespace

Format lspci_format() {
  const std::string address = R"(\b(?P<pci>(?:[[:xdigit:]]{4,8}:)?[[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7]) )";
  const std::string code = R"((?: \[(?P<code>[[:xdigit:]]{4})\])?: )";
  return {"lspci",
          make_reader<LspciReader>,
          {{Role::opening,
            address + R"((?P<class>(?:3D|VGA compatible|Ethernet|Infiniband|Non-Volatile memory) controller)" +
                "|(?:Host|PCI) bridge|Bridge|System peripheral)" + code,
            "19:00.0 3D controller: NVIDIA Corporation GH100 (rev a1)", on<&LspciReader::read_function>},
           {Role::body, R"(^\s*)" + address + R"((?P<class>[A-Z0-9][\w /-]*?))" + code,
            "00:1f.4 SMBus [0c05]: Intel Corporation Device [8086:1bc9]", on<&LspciReader::read_function>},
           {Role::body,
            R"(^\s*(?:LnkCap|(?P<state>LnkSta)):.*Speed (?P<speed>[^,]*), Width x(?P<width>\d+[ ,]|(?:16|[248])$))",
            "\t\tLnkSta:\tSpeed 32GT/s (ok), Width x16 (ok)", on<&LspciReader::read_link>},
           {Role::body, "ACSCtl:", "\t\tACSCtl:\tSrcValid+ ReqRedir+", on<&LspciReader::read_acs>},
           {Role::body, R"(Kernel driver in use: (?P<driver>\S+))", "\tKernel driver in use: nvidia",
            on<&LspciReader::read_driver>},
           {Role::body, R"(NUMA node: (?P<node>\d+))", "\tNUMA node: 0", on<&LspciReader::read_numa_node>},
           {Role::body, R"(Bus: primary=\w+, secondary=(?P<bus>\w+))",
            "\tBus: primary=15, secondary=16, subordinate=1b", on<&LspciReader::read_bus>},
           {Role::body, "Unknown header type 7f", "\t!!! Unknown header type 7f", on<&LspciReader::read_dead_header>}}};
}

}  // namespace gpuvet::formats
