#include <random>

#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Judge, NoisyHealthyServersHaveNoFinding) {
  std::mt19937 random(7);
  std::uniform_real_distribution noise(0.98, 1.02);
  for (int trial = 0; trial < 20; ++trial) {
    auto report = server(8);
    for (auto& result : report.results) {
      for (auto& metric : result.metrics) {
        if (metric.better != Better::neither && metric.value.known()) scale(metric, noise(random));
      }
    }
    EXPECT_THAT(findings_of(report), IsEmpty());
  }
}

TEST(Judge, ABurnFailsOnHeatErrorsAndSlowdownAndFlagsASag) {
  auto healthy = server(4);
  for (int gpu = 0; gpu < 4; ++gpu) {
    healthy.results.push_back({.check = "burn",
                               .gpus = {uuid(gpu)},
                               .seconds = 600,
                               .metrics = {{.name = "tensor", .value = 650.0},
                                           {.name = "new_ecc", .value = 0.0, .better = Better::neither},
                                           {.name = "overheated", .value = 0.0, .better = Better::neither}},
                               .telemetry = Telemetry{.samples = 30'000, .clock_events = {{"sw_power_cap", 0.9}}}});
  }
  EXPECT_THAT(findings_of(healthy), IsEmpty());
  auto report = healthy;
  metric_of(report, "burn", "new_ecc", 0).value = metric_of(report, "burn", "overheated", 1).value = 1.0;
  scale(metric_of(report, "burn", "tensor", 2), 0.85);
  result_of(report, "burn", 3).telemetry->clock_events["hw_thermal"] = 0.001;
  EXPECT_THAT(findings_of(report), ElementsAre("fail clock.hw_slowdown 3", "fail burn.overheated 1",
                                               "fail ecc.uncorrected 0", "warn burn.sagging 2"));
  EXPECT_FALSE(verdict::deserves_second_attempt(report, result_of(report, "burn", 2)));
}

TEST(Judge, AHealthyIdleServerHasNoFinding) { EXPECT_THAT(findings_of(idle_server(8)), IsEmpty()); }

}  // namespace
}  // namespace gpuvet::test
