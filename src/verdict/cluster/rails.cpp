#include "verdict/cluster/rails.hpp"
#include <fmt/format.h>
#include <algorithm>
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "verdict/cluster/node_search.hpp"

namespace gpuvet::verdict {

std::map<std::string, Severity> judge_rails(const ClusterReport& report, Findings& findings) {
  // A node's place, and a rail's.
  using Card = std::pair<int, int>;
  std::vector<double> scores;
  std::map<Card, double> best;
  std::map<Card, std::vector<Card>> partners;
  for (const auto& pair : report.rail_pairs) {
    if (pair.incident && pair.incident->kind == Trouble::collective_unavailable) {
      findings.on_hosts({}).not_seen("network cards", pair.incident->detail);
      continue;
    }
    if (pair.score() > 0) scores.push_back(pair.score());
    for (const auto& [own, other] : {std::pair{pair.one, pair.other}, {pair.other, pair.one}}) {
      best[{own, *pair.rail}] = std::max(best[{own, *pair.rail}], pair.score());
      partners[{own, *pair.rail}].emplace_back(other, *pair.rail);
    }
    if (pair.wrong > 0)
      findings.on_hosts({report.nodes[pair.one].host, report.nodes[pair.other].host})
          .about({}, {}, {report.nodes[pair.one].rails[*pair.rail]})
          .add(code.collective_wrong, Severity::fail,
               fmt::format("an all-gather through {} gave wrong elements", report.nodes[pair.one].rails[*pair.rail]));
  }
  std::map<std::string, Severity> blamed;
  if (scores.empty()) return blamed;
  const double typical = upper_quartile(scores);
  const auto is_good = [&](const Card& card) { return best[card] >= slow_pair_share * typical; };
  for (const auto& [card, rate] : best) {
    if (is_good(card)) continue;
    // Where no partner was fast with anyone, the fault may be at either end, or in their switch.
    const bool convicted = std::ranges::any_of(partners[card], is_good);
    const auto severity = convicted && rate < failing_share * typical ? Severity::fail : Severity::warn;
    const auto& node = report.nodes[card.first];
    const auto& name = node.rails[card.second];
    findings.on_hosts({node.host})
        .about({}, {}, {name})
        .add(code.cluster_slow_card, severity,
             fmt::format("{} {}, where cards typically reach {} GB/s{}", name,
                         rate > 0 ? "reaches " + figure(rate) + " GB/s" : "completes no all-gather", figure(typical),
                         convicted ? "" : "; the fault may be at the other end, or in their switch"),
             {}, convicted ? Remedy::service : Remedy::retest);
    blamed[node.host] = std::max(blamed[node.host], severity);
  }
  return blamed;
}

}  // namespace gpuvet::verdict
