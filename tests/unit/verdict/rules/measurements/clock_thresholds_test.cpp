#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(ClockThresholds, AStuckClockFailsThoughWorkPerClockIsRight) {
  auto report = server(1);
  turn_into(report, "NVIDIA H800", 9, 0);
  for (auto& result : report.results) {
    if (result.telemetry) result.telemetry->clock_events.clear();
  }
  for (auto& metric : result_of(report, "compute.vector").metrics) {
    scale(metric, 0.35);
    metric.clock_mhz = *metric.clock_mhz * 0.35;
  }
  auto& telemetry = *result_of(report, "compute.vector").telemetry;
  result_of(report, "compute.tensor").telemetry->clock_events["sw_power_cap"] = 1;
  EXPECT_THAT(findings_of(report), ElementsAre("fail clock.low 0"));
  telemetry.clock_events["sw_power_cap"] = 1;
  telemetry.power_w = Span{690, 695, 700};
  EXPECT_THAT(findings_of(report), IsEmpty());
  turn_into(report, "NVIDIA H100 80GB HBM3", 9, 0);
  EXPECT_THAT(findings_of(report), ElementsAre("fail clock.low 0")) << "this model is known to hold its clock";
}

}  // namespace
}  // namespace gpuvet::test
