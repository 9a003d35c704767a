#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(OrderedMachine, ThePortThatFallsShortIsNamed) {
  auto report = idle_server(1);
  report.node.nics.clear();
  for (const double rate : {400, 200}) add_port(report, rate);
  report.order = Order{.ports = 2, .rate_gbps = 400};
  EXPECT_THAT(findings_of(report), testing::Contains("fail order.network mlx5_1"));
}

}  // namespace
}  // namespace gpuvet::test
