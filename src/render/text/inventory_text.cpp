#include "render/text/inventory_text.hpp"

#include <fmt/format.h>

#include "model/json.hpp"
#include "render/layout.hpp"
#include "render/text/topology_text.hpp"

namespace gpuvet::render {
namespace {

struct Fact {
  std::string field;
  Json value;
  std::string reason;
};

void flatten(const std::string& field, const Json& json, const std::string& reason, std::vector<Fact>& facts) {
  const auto below = [&](const std::string& key) { return field.empty() ? key : field + "." + key; };
  if (json.is_object()) {
    for (const auto& [key, value] : json.items()) {
      if (!key.ends_with("_reason")) flatten(below(key), value, json.value(key + "_reason", ""), facts);
    }
  } else if (json.is_array() && !json.empty() && json.front().is_object()) {
    for (std::size_t index = 0; index < json.size(); ++index)
      flatten(below(std::to_string(index)), json[index], "", facts);
  } else {
    facts.push_back({field, json, reason});
  }
}

std::vector<Fact> facts_of(const Json& json) {
  std::vector<Fact> facts;
  flatten("", json, "", facts);
  return facts;
}

std::string plain_value(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.dump();
  std::string text;
  for (const auto& item : value) text += (text.empty() ? "" : " ") + (item.is_null() ? "?" : plain_value(item));
  return text;
}

/// Of one number or a list of them.
std::string sizes_text(const Json& bytes) {
  std::string text;
  for (const auto& item : bytes)
    text +=
        (text.empty() ? "" : ", ") + (item == Limits::unlimited ? "unlimited" : byte_size(item.get<std::int64_t>()));
  return text;
}

/// The unit moves from the field's name to its value.
Row fact_row(const Fact& fact) {
  constexpr auto units = std::to_array<std::pair<std::string_view, std::string_view>>({{"_bytes", ""},
                                                                                       {"_mhz", " MHz"},
                                                                                       {"_w", " W"},
                                                                                       {"_c", " C"},
                                                                                       {"_percent", " %"},
                                                                                       {"_gb_per_s", " GB/s"},
                                                                                       {"_bits", " bits"}});
  auto label = fact.field;
  auto value = fact.value.is_number_float() ? figure(fact.value.get<double>()) : plain_value(fact.value);
  for (const auto& [suffix, unit] : units) {
    if (!fact.field.ends_with(suffix)) continue;
    label.resize(label.size() - suffix.size());
    value = unit.empty() ? sizes_text(fact.value) : value + std::string(unit);
  }
  std::ranges::replace(label, '.', ' ');
  label = "  " + spaced(label);
  if (fact.value.is_null()) return {label, {"unknown (" + fact.reason + ")", Tone::dim}};
  if (fact.value.is_boolean()) value = fact.value.get<bool>() ? "yes" : "no";
  return {label, value.empty() ? "none" : value};
}

std::string section(const std::string& title, const Json& json, bool colour) {
  std::vector<Row> rows;
  for (const auto& fact : facts_of(json)) rows.push_back(fact_row(fact));
  return paint(title, Tone::bold, colour) + "\n" + table(rows, 2, colour) + "\n";
}

/// A line for each of 18 links would bury the rest.
Json gpu_summary(const Gpu& gpu) {
  auto json = encode(gpu);
  if (gpu.nvlinks.known()) {
    json["nvlinks"] =
        fmt::format("{} of {} active", std::ranges::count_if(*gpu.nvlinks, &NvLink::active), gpu.nvlinks->size());
  }
  return json;
}

Json host_facts(const Json& node) {
  Json host;
  for (const char* key : {"hostname", "hostname_reason", "units", "units_reason"}) {
    if (node.contains(key)) host[key] = node[key];
  }
  host.update(node["host"]);
  return host;
}

Json log_facts(const Node& node) {
  Json log{{"events", encode(node.kernel_log)}};
  if (!node.kernel_log.known()) log["events_reason"] = node.kernel_log.why().text();
  return log;
}

using Things = std::vector<std::pair<std::string, Json>>;

/// A fact that all things share stands once. Otherwise each value stands with those that have it.
Table shared_facts(const std::string& title, const Things& things, bool only_differing = false) {
  std::vector<std::string> fields;
  std::map<std::string, std::map<std::string, std::vector<std::string>>> owners;
  for (const auto& [name, json] : things) {
    for (const auto& fact : facts_of(json)) {
      const auto row = fact_row(fact);
      const std::string field(trim(row[0].text));
      if (!owners.contains(field)) fields.push_back(field);
      owners[field][row[1].text].push_back(name);
    }
  }
  Table table{title, {"fact", "value"}};
  for (const auto& field : fields) {
    if (only_differing && owners[field].size() == 1) continue;
    std::vector<std::string> values;
    for (const auto& [value, names] : owners[field]) {
      const bool most = 2 * names.size() > things.size();
      values.push_back(names.size() == things.size() ? value
                       : most                        ? "others: " + value
                                                     : fmt::format("{}: {}", fmt::join(names, ", "), value));
    }
    std::ranges::sort(values);
    table.rows.push_back({field, fmt::format("{}", fmt::join(values, "; "))});
  }
  return table;
}

}  // namespace

std::string inventory_text(const Node& node, bool colour) {
  auto software = encode(node.software);
  software["gpus"] = node.gpus.size();
  auto text = section("Host", host_facts(encode(node)), colour) +
              section("Limits of this process", encode(node.limits), colour) +
              section("Host health", encode(node.host_health), colour) + section("Software", software, colour);
  for (const auto& gpu : node.gpus) text += section(node.label(gpu.id()), gpu_summary(gpu), colour);
  for (const auto& function : node.pci.value_or({})) {
    if (function.is_nvidia()) text += section("PCI function " + function.address, encode(function), colour);
  }
  for (const auto& nic : node.nics) text += section("NIC " + nic.name, encode(nic), colour);
  for (const auto& drive : node.drives) text += section("Drive " + drive.name, encode(drive), colour);
  text += section("Kernel log", log_facts(node), colour);
  text += paint("PCI tree", Tone::bold, colour) + "\n" + pci_tree_text(node);
  if (!node.gpus.empty())
    text += "\n" + paint("Connections", Tone::bold, colour) + "\n" + connections_text(node, colour);
  return text;
}

std::vector<Line> gpu_differences(const Node& node) {
  // Each GPU has these of its own, or they change by the second.
  static constexpr auto own = std::to_array<std::string_view>({"index",
                                                               "uuid",
                                                               "pci",
                                                               "selected",
                                                               "device minor",
                                                               "numa node",
                                                               "cpu affinity",
                                                               "nearest port",
                                                               "board serial",
                                                               "mig card uuid",
                                                               "memory used",
                                                               "memory bar1 used",
                                                               "memory page cache",
                                                               "clocks sm",
                                                               "clocks memory",
                                                               "clocks performance state",
                                                               "clocks events",
                                                               "power draw",
                                                               "pcie generation",
                                                               "thermal gpu",
                                                               "thermal memory",
                                                               "thermal margin",
                                                               "thermal fan",
                                                               "usage utilization"});
  Things gpus;
  for (const auto& gpu : node.gpus) {
    auto facts = gpu_summary(gpu);
    facts["usage"].erase("processes");
    gpus.emplace_back(node.label(gpu.id()), std::move(facts));
  }
  std::vector<Line> lines;
  for (const auto& row : shared_facts("", gpus, true).rows) {
    if (std::ranges::count(own, row[0].text) == 0) lines.push_back({row[0].text, row[1].text});
  }
  return lines;
}

std::vector<Table> inventory_tables(const Node& node) {
  std::vector<Table> tables{shared_facts("Host", {{"", host_facts(encode(node))}}),
                            shared_facts("Limits of this process", {{"", encode(node.limits)}}),
                            shared_facts("Host health", {{"", encode(node.host_health)}}),
                            shared_facts("Software", {{"", encode(node.software)}})};
  Things gpus;
  Things functions;
  Things nics;
  Things drives;
  for (const auto& drive : node.drives) drives.emplace_back(drive.name, encode(drive));
  for (const auto& gpu : node.gpus) gpus.emplace_back(node.label(gpu.id()), gpu_summary(gpu));
  for (const auto& function : node.pci.value_or({})) {
    if (function.is_nvidia()) functions.emplace_back(function.address, encode(function));
  }
  for (const auto& nic : node.nics) nics.emplace_back(nic.name, encode(nic));
  for (const auto& [title, things] :
       {std::pair{"GPUs", &gpus}, {"PCI functions", &functions}, {"NICs", &nics}, {"Drives", &drives}}) {
    if (!things->empty()) tables.push_back(shared_facts(title, *things));
  }
  tables.push_back(shared_facts("Kernel log", {{"", log_facts(node)}}));
  return tables;
}

std::string inventory_csv(const Node& node) {
  auto text = csv_line({"section", "field", "value", "reason"});
  const auto add = [&](const std::string& name, const Json& json) {
    for (const auto& fact : facts_of(json)) text += csv_line({name, fact.field, plain_value(fact.value), fact.reason});
  };
  add("host", host_facts(encode(node)));
  add("limits", encode(node.limits));
  add("host health", encode(node.host_health));
  add("software", encode(node.software));
  for (const auto& drive : node.drives) add("drive " + drive.name, encode(drive));
  for (const auto& gpu : node.gpus) add(node.label(gpu.id()), encode(gpu));
  for (const auto& nic : node.nics) add("NIC " + nic.name, encode(nic));
  for (const auto& row : node.connections) add("connections " + row.device, encode(row));
  for (const auto& function : node.pci.value_or({})) add("PCI " + function.address, encode(function));
  if (!node.pci.known()) text += csv_line({"PCI", "tree", "", node.pci.why().text()});
  return text;
}

}  // namespace gpuvet::render
