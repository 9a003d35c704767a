#include "stored/report_json.hpp"

#include <fmt/format.h>
#include <set>

#include "formats/evidence/known_formats.hpp"
#include "model/json.hpp"
#include "stored/migrations.hpp"

namespace gpuvet {
namespace {

void refuse_repeated_uuids(const Node& node) {
  std::set<std::string> uuids;
  for (const auto& gpu : node.gpus) {
    if (gpu.uuid.known() && !uuids.insert(*gpu.uuid).second)
      throw InputError(
          "two of its GPUs have one UUID, so their results cannot be told apart. To hide UUIDs, use --redact");
  }
}

ClusterReport decoded_cluster(const JsonValue& json) {
  auto report = decoded<ClusterReport>(json);
  if (report.nodes.empty()) throw InputError("nodes must list at least one");
  migrate(report);
  for (auto& round : report.rounds) {
    for (auto& pair : round) {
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
  refuse_repeated_uuids(report.node);
  migrate(report, json);
  return report;
}

}  // namespace gpuvet
