// A synthetic cluster, after the search for its slow nodes.
#pragma once

#include <bit>
#include <random>
#include <set>

#include "support/findings.hpp"
#include "support/wiring.hpp"
#include "verdict/rules/cluster/node_search.hpp"

namespace gpuvet::test {

/// Runs the search on nodes of which some have a share of the usual speed. A share of 0 hangs.
inline ClusterReport searched(int nodes, const std::map<int, double>& shares, double usual = 340,
                              const char* transport = "NET/IB") {
  static const auto entry =
      verdict::summarise_node(verdict::judge(wired_server(8, Wiring::nvswitch)), peer_figures(server(8).node).gpus);
  ClusterReport report{.finished = true};
  for (int node = 0; node < nodes; ++node) {
    report.nodes.push_back(entry);
    report.nodes.back().host = "node-" + std::to_string(node);
    report.nodes.back().ranks = 8;
    report.nodes.back().rails.front() = "mlx5_0";
  }
  std::mt19937 random(nodes);
  std::normal_distribution noise(1.0, 0.02);
  const auto share = [&](int node) { return shares.contains(node) ? shares.at(node) : 1; };
  for (auto round = verdict::next_round(report); !round.empty(); round = verdict::next_round(report)) {
    std::set<int> busy;
    for (auto& pair : round) {
      EXPECT_TRUE(busy.insert(pair.one).second && busy.insert(pair.other).second);
      pair.bus_gb_per_s = usual * std::min(share(pair.one), share(pair.other)) * noise(random);
      pair.transport = transport;
      if (*pair.bus_gb_per_s == 0) pair.incident = Incident{IncidentKind::collective_hang, {}, "set-up", "no progress"};
    }
    report.rounds.push_back(round);
  }
  EXPECT_LE(report.rounds.size(), 4 + std::bit_width(static_cast<unsigned>(nodes)));
  return report;
}

}  // namespace gpuvet::test
