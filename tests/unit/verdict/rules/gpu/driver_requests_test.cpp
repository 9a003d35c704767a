#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(DriverRequests, ARebootThatEveryGpuAsksForBlamesNone) {
  auto report = idle_server(2);
  report.node.gpus[1].recovery_action = std::string(recovery::reboot);
  EXPECT_THAT(findings_of(report), ElementsAre("fail gpu.recovery 1"));
  report.node.gpus[0].recovery_action = std::string(recovery::reboot);
  EXPECT_THAT(findings_of(report), ElementsAre("fail gpu.recovery"));
}

}  // namespace
}  // namespace gpuvet::test
