#include "support/cluster.hpp"
#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Cluster, HealthyNoisyNodesNeedOnlyTheRing) {
  for (const int nodes : {2, 3, 4, 5, 64, 1023, 1024}) {
    const auto report = searched(nodes, {});
    EXPECT_THAT(findings_of(report), IsEmpty()) << nodes;
    EXPECT_LE(report.rounds.size(), 3);
  }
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

}  // namespace
}  // namespace gpuvet::test
