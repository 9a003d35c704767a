#include "formats/report_json.hpp"

#include <fmt/format.h>

#include "model/json.hpp"

namespace gpuvet {
namespace {

ClusterReport decoded_cluster(const Json& json) {
  auto report = decoded<ClusterReport>(json);
  if (report.nodes.empty()) throw InputError("nodes must list at least one");
  for (const auto& round : report.rounds) {
    for (const auto& pair : round) {
      if (std::min(pair.one, pair.other) < 0 || std::max(pair.one, pair.other) >= std::ssize(report.nodes))
        throw InputError("rounds must name places in nodes");
    }
  }
  return report;
}

}  // namespace

std::string to_json(const Report& report) { return dump(encode(report), 2) + "\n"; }
std::string to_json(const ClusterReport& report) { return dump(encode(report), 2) + "\n"; }

std::string to_json(const Comparison& comparison) { return dump(encode(comparison), 2) + "\n"; }
std::string to_json(const Node& node) { return dump(encode(node), 2) + "\n"; }

std::variant<Report, ClusterReport> parse_any_report(std::string_view text) {
  const Json json = parse_tree(text);
  const auto require = [&](const char* field) {
    if (!json.contains(field)) throw InputError(fmt::format("it is not a gpuvet report: it has no \"{}\"", field));
  };
  require("schema");
  if (!json["schema"].is_number()) throw InputError("schema must be a number");
  if (json["schema"] != report_schema) {
    throw InputError(fmt::format("it has schema {}, and this gpuvet reads schema {}; use a newer gpuvet",
                                 json["schema"].dump(), report_schema));
  }
  if (json.contains("kind") && json["kind"] == "cluster") return decoded_cluster(json);
  require("node");
  require("results");
  auto report = decoded<Report>(json);
  for (int place = 0; auto& gpu : report.node.gpus) {
    if (!json["node"]["gpus"][place].contains("index")) gpu.index = place;
    ++place;
  }
  if (!json.contains("finished") && json.contains("verdict")) report.finished = report.verdict != Verdict::incomplete;
  return report;
}

}  // namespace gpuvet
