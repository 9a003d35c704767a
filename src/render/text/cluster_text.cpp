#include "render/text/cluster_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "render/export/table_formats.hpp"
#include "render/html/report_page.hpp"
#include "render/layout.hpp"
#include "render/shared_table.hpp"
#include "render/text/report_text.hpp"

namespace gpuvet::render {
namespace {

/// "3 pass, 1 fail".
template <class Word>
std::string count_nodes(const ClusterReport& report, Word word) {
  std::map<std::string, int> counts;
  for (const auto& node : report.nodes) ++counts[word(node)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [text, count] : counts) parts.push_back(fmt::format("{} {}", count, text));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string rails_line(const ClusterReport& report) {
  std::vector<double> rates(report.rail_pairs.size());
  std::ranges::transform(report.rail_pairs, rates.begin(), &NodePair::score);
  if (rates.empty()) return "";
  return wrap("Rails    ",
              fmt::format("{} pairs of cards; {} to {} GB/s, median {}", rates.size(), figure(std::ranges::min(rates)),
                          figure(std::ranges::max(rates)), figure(median(rates))));
}

std::string pairs_line(const ClusterReport& report) {
  std::vector<double> rates;
  for (const auto& round : report.rounds) {
    for (const auto& pair : round) rates.push_back(pair.score());
  }
  if (rates.empty()) return "";
  return wrap("Pairs    ", fmt::format("{} in {} round(s); all-gather bus bandwidth {} to {} GB/s, median {}",
                                       rates.size(), report.rounds.size(), figure(std::ranges::min(rates)),
                                       figure(std::ranges::max(rates)), figure(median(rates))));
}

}  // namespace

std::string cluster_text(const ClusterReport& report, bool colour) {
  auto text = wrap("Nodes    ", count_nodes(report, [](const ClusterNode& node) {
                     return std::string(node.verdict ? name_of(*node.verdict) : "not vetted");
                   }));
  text += wrap("Network  ", count_nodes(report, [](const ClusterNode& node) {
                 return "with " + (node.network.cards.empty() ? "no known rate" : node.network.cards);
               }));
  text += rails_line(report) + pairs_line(report) + "\n";
  for (const auto& result : report.results) {
    if (!result.metrics.empty()) text += shared_tables({}, result, colour, false);
  }
  return text + conclusion_text(as_report(report), colour);
}

Report as_report(const ClusterReport& report) {
  return {.verdict = report.verdict,
          .remedy = report.remedy,
          .unchecked = report.unchecked,
          .version = report.version,
          .started = report.started,
          .seconds = report.seconds,
          .request = report.request,
          .findings = report.findings,
          .results = report.results,
          .node = {.hostname = std::string("cluster")}};
}

std::string cluster_html(const ClusterReport& report) {
  return report_html(as_report(report), html("<h2>Nodes</h2>{}", table_html(node_table(report))));
}

Table node_table(const ClusterReport& report) {
  std::map<int, double> best;
  for (const auto& round : report.rounds) {
    for (const auto& pair : round) {
      for (const int end : {pair.one, pair.other}) best[end] = std::max(best[end], pair.score());
    }
  }
  Table table{"Nodes", {"host", "own verdict", "GPUs", "network", "best pair, GB/s"}};
  for (int place = 0; const auto& node : report.nodes) {
    table.rows.push_back({node.host, std::string(node.verdict ? name_of(*node.verdict) : "not vetted"),
                          std::to_string(node.gpus), node.network.cards,
                          best.contains(place) ? TableCell(figure(best[place]), best[place]) : TableCell()});
    ++place;
  }
  return table;
}

}  // namespace gpuvet::render
