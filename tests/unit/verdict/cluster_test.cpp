#include <bit>
#include <set>

#include "support/findings.hpp"
#include "support/wiring.hpp"
#include "verdict/rules/cluster/node_search.hpp"

namespace gpuvet::test {
namespace {

/// Runs the search on nodes of which some have a share of the usual speed. A share of 0 hangs.
ClusterReport searched(int nodes, const std::map<int, double>& shares, double usual = 340,
                       const char* transport = "NET/IB") {
  static const auto entry =
      verdict::summarise_node(verdict::judge(wired_server(8, Wiring::nvswitch)), peer_figures(server(8).node).gpus);
  ClusterReport report{.finished = true};
  for (int node = 0; node < nodes; ++node) {
    report.nodes.push_back(entry);
    report.nodes.back().host = "node-" + std::to_string(node);
    report.nodes.back().ranks = 8;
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
      if (*pair.bus_gb_per_s == 0) pair.incident = Incident{Trouble::collective_hang, {}, "set-up", "no progress"};
    }
    report.rounds.push_back(round);
  }
  EXPECT_LE(report.rounds.size(), 4 + std::bit_width(static_cast<unsigned>(nodes)));
  return report;
}

TEST(Cluster, HealthyNoisyNodesNeedOnlyTheRing) {
  for (const int nodes : {2, 3, 4, 5, 64, 1023, 1024}) {
    const auto report = searched(nodes, {});
    EXPECT_THAT(findings_of(report), IsEmpty()) << nodes;
    EXPECT_LE(report.rounds.size(), 3);
  }
}

TEST(Cluster, ASlowCardIsNamedAndASlowRailIsNobodysFault) {
  const auto with_rails = [](const std::function<bool(const NodePair&)>& is_slow) {
    auto report = searched(5, {});
    for (auto& node : report.nodes) node.rails = {"mlx5_0", "mlx5_1", "", "mlx5_3"};
    for (const auto& round : verdict::rail_rounds(report)) {
      for (const auto& pair : round) report.rail_pairs.emplace_back(pair).bus_gb_per_s = is_slow(pair) ? 20.0 : 45.0;
    }
    EXPECT_EQ(report.rail_pairs.size(), 15);
    return verdict::judge(report);
  };
  const auto card =
      with_rails([](const NodePair& pair) { return pair.rail == 3 && (pair.one == 2 || pair.other == 2); });
  ASSERT_THAT(findings_of(card), ElementsAre("fail cluster.slow_card 2"));
  EXPECT_THAT(card.judgement.findings[0].parts, ElementsAre("mlx5_3"));
  const auto rail = with_rails([](const NodePair& pair) { return pair.rail == 1; });
  ASSERT_EQ(rail.judgement.findings.size(), 1);
  EXPECT_EQ(rail.judgement.findings[0].hosts->size(), 5);
  EXPECT_EQ(rail.judgement.remedy, Remedy::retest);
}

TEST(Cluster, OneSlowNodeIsFoundInAnyPlace) {
  for (const int nodes : {3, 4, 5, 8}) {
    for (int slow = 0; slow < nodes; ++slow) {
      EXPECT_THAT(findings_of(searched(nodes, {{slow, 0.5}})),
                  ElementsAre("fail cluster.slow_node " + std::to_string(slow)));
    }
  }
}

TEST(Cluster, ExactlyThePlantedNodesAreFoundAmongAThousand) {
  std::mt19937 random(3);
  for (const std::size_t planted : {1, 20, 400}) {
    std::map<int, double> shares{{500, 0.75}, {502, 0.5}, {503, 0.75}};  // 501 is good, and has only slow neighbours
    while (shares.size() < planted) shares[static_cast<int>(random() % 1024)] = 0.72;
    std::set<std::string> expected;
    for (const auto& [node, share] : shares) expected.insert("node-" + std::to_string(node));
    std::set<std::string> named;
    for (const auto& finding : verdict::judge(searched(1024, shares)).judgement.findings)
      named.insert(finding.hosts->begin(), finding.hosts->end());
    EXPECT_EQ(named, expected);
  }
}

TEST(Cluster, ANodeThatHangsEveryPartnerIsBlamedAlone) {
  EXPECT_THAT(findings_of(searched(16, {{7, 0}})), ElementsAre("fail collective.hang 7"));
}

TEST(Cluster, TcpEverywhereDoesNotPass) {
  EXPECT_THAT(findings_of(searched(4, {}, 3, "NET/Socket; P2P")), ElementsAre("fail cluster.tcp_fallback 0 1 2 3"));
  EXPECT_THAT(findings_of(searched(4, {}, 3, "")), ElementsAre("fail cluster.slow_network"))
      << "even where the transport is not known";
}

TEST(Cluster, StorageCardsDoNotCountAndPlainEthernetMayUseTcp) {
  auto node = wired_server(2, Wiring::nvswitch);
  node.node.nics.resize(5, Nic(node.node.nics[0]));
  EXPECT_EQ(*verdict::summarise_node(node, {uuid(0), uuid(1)}).network.gb_per_s, 100);
  node.node.nics = {{"eth0", "", false, std::string("Ethernet"), std::string("up"), {}, 100.0}};
  auto report = searched(4, {}, 3, "NET/Socket");
  for (auto& entry : report.nodes) entry.network = verdict::summarise_node(node, {uuid(0), uuid(1)}).network;
  EXPECT_THAT(findings_of(report), IsEmpty());
}

TEST(Cluster, ADeadCardAndASlowNetworkOfPcieNodesDoNotPass) {
  auto report = searched(8, {{3, 0.9}});
  report.nodes[3].network.gb_per_s = 350.0;
  EXPECT_THAT(findings_of(report), ElementsAre("warn cluster.slow_node 3"));
  for (const double rate : {15.0, 3.0}) {
    report = searched(4, {}, rate, "");
    for (auto& node : report.nodes) node.inside_gb_per_s = 20;
    EXPECT_EQ(verdict::judge(report).judgement.verdict, rate > 10 ? Verdict::pass : Verdict::fail);
  }
}

TEST(Cluster, ANodesOwnFindingsCountWithItsHost) {
  auto report = searched(4, {});
  report.nodes[2].findings = {{.code = "gpu.in_use", .severity = Severity::warn, .gpus = {uuid(0)}}};
  EXPECT_THAT(findings_of(report), ElementsAre("warn gpu.in_use 2"));
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::incomplete);
}

}  // namespace
}  // namespace gpuvet::test
