#include "support/findings.hpp"
#include "support/server.hpp"
#include "support/wiring.hpp"

namespace gpuvet::test {
namespace {

TEST(Collective, RanksFoldIntoTheRateOfTheirMeanTime) {
  RankResults ranks;
  ranks.add(collective_figures(100), "a");
  auto second = collective_figures(300, "NET/IB; P2P");
  second.metrics[0].verification->wrong = 2;
  ranks.add(second, "b");
  EXPECT_DOUBLE_EQ(*ranks.combined().metrics.at(0).value, 150);
  EXPECT_EQ(ranks.combined().metrics[0].verification->wrong, 2);
  EXPECT_EQ(ranks.combined().conditions.at("transport"), "NET/IB; P2P");
  EXPECT_EQ(ranks.combined().defects.at(0).text, "b");
  EXPECT_EQ(bus_factor(Operation::all_reduce, 8), 1.75);
  EXPECT_EQ(bus_factor(Operation::all_to_all, 8), 0.875);
  EXPECT_EQ(bus_factor(Operation::broadcast, 8), 1);
}

}  // namespace
}  // namespace gpuvet::test
