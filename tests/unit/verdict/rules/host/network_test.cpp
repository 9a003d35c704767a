#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Network, TheSlowPortAndTheOddFirmwareAreNamed) {
  auto report = idle_server(1);
  report.node.nics.clear();
  for (const double rate : {400, 400, 400, 200}) add_port(report, rate);
  report.node.nics[0].firmware = std::string("28.31");
  EXPECT_THAT(findings_of(report), ElementsAre("warn network.port_slow mlx5_3", "warn network.firmware mlx5_0"));
}

}  // namespace
}  // namespace gpuvet::test
