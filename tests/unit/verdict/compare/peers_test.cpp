#include "verdict/compare/peers.hpp"
#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(PeerComparison, AValueIsHeldToTheChosenStatistic) {
  const std::vector<double> rates{50, 50, 50, 100, 100};
  const verdict::Tolerance tolerance{0.9, 0.6};
  EXPECT_EQ(verdict::Peers(rates).status(50, tolerance), Status::pass);
  EXPECT_EQ(verdict::Peers(rates, verdict::Reference::upper_quartile).status(50, tolerance), Status::fail);
  EXPECT_EQ(verdict::Peers(rates).status(60, tolerance, Better::lower), Status::warn);
  EXPECT_EQ(verdict::Peers().status(0, tolerance), Status::pass);
}

}  // namespace
}  // namespace gpuvet::test
