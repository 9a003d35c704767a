#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(PortErrors, APortThatGoesDownUnderLoadFails) {
  auto report = idle_server(1);
  report.node.nics.clear();
  add_port(report);
  report.node.nics[0].counters = {{"link_downed", 2}};
  EXPECT_THAT(findings_of(report), IsEmpty());
  report.node.nics[0].counters_after_load = {{"link_downed", 3}};
  EXPECT_THAT(findings_of(report), ElementsAre("fail network.port_flaps mlx5_0"));
}

}  // namespace
}  // namespace gpuvet::test
