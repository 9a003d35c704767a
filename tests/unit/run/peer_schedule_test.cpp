#include <set>

#include "run/peer_schedule.hpp"
#include "support/findings.hpp"
#include "support/server.hpp"
#include "support/wiring.hpp"

namespace gpuvet::test {
namespace {

TEST(PeerSchedule, EveryPairComesOnceAndNoRoundSharesALink) {
  for (const auto wiring : wirings) {
    for (int gpus = 2; gpus <= 16; ++gpus) {
      const auto node = wired_server(gpus, wiring).node;
      const auto rounds = run::peer_rounds(node, node.gpus);
      std::set<std::pair<int, int>> seen;
      for (const auto& round : rounds) {
        std::set<std::string> busy;
        for (const auto& pair : round) {
          EXPECT_TRUE(seen.insert(std::minmax(pair.one, pair.other)).second);
          for (const auto& link : run::links_used(node, node.gpus[pair.one], node.gpus[pair.other]))
            EXPECT_TRUE(busy.insert(link).second) << link;
        }
      }
      EXPECT_EQ(seen.size(), gpus * (gpus - 1) / 2);
      if (wiring == Wiring::nvswitch) {
        EXPECT_EQ(rounds.size(), gpus - 1 + gpus % 2);
      }
    }
  }
}

TEST(PeerSchedule, PairsThroughTheCpuTakeTurnsAndThoseUnderASwitchDoNot) {
  auto node = wired_server(8, Wiring::pcie).node;
  EXPECT_EQ(run::peer_rounds(node, node.gpus).size(), 24);
  node.host.virtualization = std::string("KVM");
  EXPECT_EQ(run::peer_rounds(node, node.gpus).size(), 28);
}

}  // namespace
}  // namespace gpuvet::test
