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

TEST(Ports, ASparePortThatWasSetDownOnlyWarns) {
  auto report = idle_server(1);
  add_port(report);
  auto& port = report.node.nics.back();
  port.link_layer = std::string("Ethernet");
  port.state = std::string("down");
  port.counters["carrier_up_count"] = 1;
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::fail);
  port.enabled = false;
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::warn);
}

}  // namespace
}  // namespace gpuvet::test
