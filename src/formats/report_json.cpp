#include "formats/report_json.hpp"

#include <fmt/format.h>
#include <set>

#include "formats/evidence/sorter.hpp"
#include "formats/nccl_log.hpp"
#include "model/json.hpp"

namespace gpuvet {
namespace {

/// Release 0.1.0 took fewer of NCCL's errors for the set-up's.
void classify_again(Incident& incident, const std::vector<Result>& results, int capability) {
  if (incident.kind != Trouble::collective_error) return;
  std::string version;
  for (const auto& result : results) {
    if (result.conditions.contains("nccl")) version = result.conditions.at("nccl");
  }
  incident.kind = formats::nccl_trouble(incident.detail, version, capability);
}

/// Adds what release 0.1.0 did not store, where the report's other facts show it.
void bring_up_to_date(Report& report) {
  int capability = 0;
  std::set<std::string> uuids;
  for (auto& gpu : report.node.gpus) {
    if (gpu.uuid.known() && !uuids.insert(*gpu.uuid).second)
      throw InputError(
          "two of its GPUs have one UUID, so their results cannot be told apart. To hide UUIDs, use --redact");
    if (gpu.cuda.known()) capability = std::max(capability, gpu.cuda->capability());
    const auto* function = report.node.find_function(gpu.pci.value_or(""));
    if (!gpu.pci_id.known() && gpu.pci_id.why().kind == Absence::not_read && function != nullptr &&
        function->is_nvidia_gpu())
      gpu.pci_id = function->id;
  }
  for (auto& incident : report.incidents) classify_again(incident, report.results, capability);
}

/// Release 0.1.0 judged InfiniBand ports as a part of `health`.
void add_network_result(Report& report) {
  if (std::ranges::any_of(report.node.nics, &Nic::is_infiniband) &&
      std::ranges::count(report.results, "health", &Result::check) > 0 &&
      std::ranges::count(report.results, "network", &Result::check) == 0)
    report.results.push_back({.check = "network"});
}

ClusterReport decoded_cluster(const JsonValue& json) {
  auto report = decoded<ClusterReport>(json);
  if (report.nodes.empty()) throw InputError("nodes must list at least one");
  if (report.incident) classify_again(*report.incident, report.results, 0);
  for (auto& round : report.rounds) {
    for (auto& pair : round) {
      if (pair.incident) classify_again(*pair.incident, report.results, 0);
      if (std::min(pair.one, pair.other) < 0 || std::max(pair.one, pair.other) >= std::ssize(report.nodes))
        throw InputError("rounds must name places in nodes");
    }
  }
  for (const auto& pair : report.rail_pairs) {
    for (const int end : {pair.one, pair.other}) {
      if (end < 0 || end >= std::ssize(report.nodes) || pair.rail.value_or(-1) < 0 ||
          *pair.rail >= std::ssize(report.nodes[end].rails))
        throw InputError("rail_pairs must name places in nodes and in their rails");
    }
  }
  return report;
}

}  // namespace

std::string to_json(const Report& report) { return dump(encode(report), 2) + "\n"; }
std::string to_json(const ClusterReport& report) { return dump(encode(report), 2) + "\n"; }

std::string to_json(const Comparison& comparison) { return dump(encode(comparison), 2) + "\n"; }
std::string to_json(const HistoryView& history) { return dump(encode(history), 2) + "\n"; }
std::string to_json(const Node& node) { return dump(encode(node), 2) + "\n"; }

std::variant<Report, ClusterReport> parse_any_report(std::string_view text) {
  const auto json = parse_tree(text);
  const auto required = [&](const char* field) -> const JsonValue& {
    if (const auto* found = member_of(json, field)) return *found;
    throw InputError(
        fmt::format("it is not a gpuvet report: it has no \"{}\". gpuvet reads {}", field, formats::known_evidence));
  };
  const auto& schema = required("schema");
  if (!schema.IsNumber()) throw InputError("schema must be a number");
  if (schema.GetDouble() != report_schema) {
    throw InputError(fmt::format("it has schema {:g}, and this gpuvet reads schema {}; use a newer gpuvet",
                                 schema.GetDouble(), report_schema));
  }
  if (text_in(member_of(json, "kind")) == "cluster") return decoded_cluster(json);
  const auto& node = required("node");
  required("results");
  auto report = decoded<Report>(json);
  for (int place = 0; auto& gpu : report.node.gpus) {
    if (member_of((*member_of(node, "gpus"))[place], "index") == nullptr) gpu.index = place;
    ++place;
  }
  if (member_of(json, "finished") == nullptr && member_of(json, "verdict") != nullptr)
    report.finished = report.judgement.verdict != Verdict::incomplete;
  if (member_of(node, "limits") == nullptr) add_network_result(report);
  bring_up_to_date(report);
  return report;
}

}  // namespace gpuvet
