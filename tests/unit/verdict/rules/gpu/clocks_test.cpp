#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Clocks, ABriefThermalEventIsNoFindingAndALastingOneIs) {
  auto report = server(1);
  result_of(report, "compute.cores").telemetry->clock_events["hw_thermal"] = 1;
  EXPECT_THAT(findings_of(report), IsEmpty());
  result_of(report, "compute.tensor").telemetry->clock_events["hw_thermal"] = 1;
  EXPECT_THAT(findings_of(report), ElementsAre("fail clock.hw_slowdown 0"));
}

TEST(Clocks, ALoweredPowerLimitIsASetting) {
  auto report = idle_server(2);
  report.node.gpus[1].power.limit_w = 500.0;
  EXPECT_THAT(findings_of(report), ElementsAre("warn power.limit 1"));
  EXPECT_EQ(verdict::judge(report).judgement.remedy, Remedy::fix_software);
}

}  // namespace
}  // namespace gpuvet::test
