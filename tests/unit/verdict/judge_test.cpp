#include <random>

#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

void turn_into(Report& report, const char* name, int major, int minor) {
  for (auto& gpu : report.node.gpus) {
    auto cuda = *gpu.cuda;
    cuda.major = major;
    cuda.minor = minor;
    gpu.cuda = cuda;
    gpu.name = std::string(name);
    gpu.pci_id = Unknown{};
  }
}

std::optional<Expectation> expectation_of(const Report& report, const char* check, const char* name) {
  auto judged = verdict::judge(report);
  return metric_of(judged, check, name).expected;
}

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

TEST(Judge, PeaksFollowFromTheAttributes) {
  auto report = server(1);
  metric_of(report, "compute.vector", "fp32").clock_mhz = metric_of(report, "compute.tensor", "bf16").clock_mhz = 1980;
  EXPECT_NEAR(expectation_of(report, "memory.bandwidth", "copy")->peak, 3352, 1);
  EXPECT_NEAR(expectation_of(report, "compute.vector", "fp32")->peak, 66.9, 0.1);
  EXPECT_NEAR(expectation_of(report, "compute.tensor", "bf16")->peak, 1070, 1);
  EXPECT_NEAR(expectation_of(report, "link.host", "to_host")->peak, 63, 0.1);
  EXPECT_FALSE(expectation_of(report, "link.host", "both"));
}

TEST(Judge, ProductsThatShareAnArchitectureAreToldApart) {
  auto report = server(1);
  turn_into(report, "NVIDIA L40S", 8, 9);
  const double full = expectation_of(report, "compute.tensor", "fp16")->peak;
  turn_into(report, "NVIDIA L40", 8, 9);
  EXPECT_EQ(expectation_of(report, "compute.tensor", "fp16")->peak, full / 2);
  turn_into(report, "NVIDIA A10G", 8, 6);
  EXPECT_EQ(expectation_of(report, "compute.tensor", "fp16")->peak, full / 2);
  turn_into(report, "NVIDIA H800", 9, 0);
  EXPECT_FALSE(expectation_of(report, "compute.vector", "fp64"));
  turn_into(report, "NVIDIA H200", 9, 0);
  EXPECT_TRUE(expectation_of(report, "compute.vector", "fp64"));
  turn_into(report, "NVIDIA RTX A4500", 8, 6);
  EXPECT_FALSE(expectation_of(report, "compute.tensor", "fp16")->fail_below) << "an unconfirmed rate never fails";
}

TEST(Judge, AMeasuredModelWarnsAtATenthLess) {
  auto report = server(1);
  scale(metric_of(report, "memory.bandwidth", "copy"), 0.9);
  scale(metric_of(report, "compute.vector", "fp32"), 0.9);
  EXPECT_THAT(findings_of(report), ElementsAre("warn memory.slow 0", "warn compute.slow 0"));
  turn_into(report, "NVIDIA H100 X", 9, 0);
  EXPECT_THAT(findings_of(report), ElementsAre("info gpu.unlisted 0"));
}

TEST(Judge, AnUnknownArchitectureIsComparedWithSiblingsOnly) {
  auto report = server(2);
  turn_into(report, "NVIDIA Z1", 19, 0);
  for (const int gpu : {0, 1}) scale(metric_of(report, "memory.bandwidth", "read", gpu), 0.1);
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::pass);
  scale(metric_of(report, "memory.bandwidth", "read", 1), 0.8);
  EXPECT_THAT(findings_of(report), ElementsAre("fail memory.slow 1", "info gpu.unknown_architecture 0 1"));
}

TEST(Judge, AStuckClockFailsThoughWorkPerClockIsRight) {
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

TEST(Judge, ASlowHostLinkFailsThatGpuAlone) {
  auto report = server(4);
  metric_of(report, "link.host", "to_host", 2).value = 14.0;
  EXPECT_THAT(findings_of(report), ElementsAre("fail link.slow 2"));
  report = server(1);
  metric_of(report, "link.host", "to_host").value = 14.0;
  report.node.software.confidential_computing = true;
  EXPECT_THAT(findings_of(report), IsEmpty());
}

TEST(Judge, TheNarrowestHopSetsTheExpectationOnBareMetalOnly) {
  auto report = server(1);
  const PcieLink wide{5, 16, 5, 16};
  const PcieLink narrow{5, 4, 5, 16};
  result_of(report, "link.host").hops = {{"gpu", wide}, {"down", wide}, {"0000:17:00.0", narrow}, {"port", narrow}};
  EXPECT_THAT(findings_of(report), IsEmpty());
  report.node.host.virtualization = std::string("none");
  for (auto& metric : result_of(report, "link.host").metrics) metric.value = 13.0;
  EXPECT_THAT(findings_of(report), ElementsAre("warn link.narrow_hop 0"));
  EXPECT_THAT(verdict::judge(report).judgement.findings[0].message, HasSubstr("gen5 x4 at bridge 0000:17:00.0"));
}

TEST(Judge, ABriefThermalEventIsNoFindingAndALastingOneIs) {
  auto report = server(1);
  result_of(report, "compute.cores").telemetry->clock_events["hw_thermal"] = 1;
  EXPECT_THAT(findings_of(report), IsEmpty());
  result_of(report, "compute.tensor").telemetry->clock_events["hw_thermal"] = 1;
  EXPECT_THAT(findings_of(report), ElementsAre("fail clock.hw_slowdown 0"));
}

TEST(Judge, AWrongValueFailsAndIsNotMeasuredAgain) {
  auto report = server(1);
  metric_of(report, "compute.tensor", "bf16").verification->wrong = 1;
  EXPECT_THAT(findings_of(report), ElementsAre("fail result.wrong 0"));
  EXPECT_FALSE(verdict::deserves_second_attempt(report, result_of(report, "compute.tensor")));
  report.finished = false;
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::fail);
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

TEST(Judge, NoWorkDoneIsNeverAPass) {
  auto report = server(1);
  metric_of(report, "link.host", "both").value = 0.0;
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::fail);
  report = server(1);
  metric_of(report, "memory.integrity", "errors").verification->checked = 0;
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::incomplete);
  report = server(1);
  report.results.pop_back();
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::incomplete);
}

TEST(Judge, ASkippedCheckPassesUnlessItWasNamed) {
  auto report = server(1);
  result_of(report, "compute.tensor") = {.check = "compute.tensor", .gpus = {uuid(0)}, .status = Status::skipped};
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::pass);
  report.request.required = {"compute.tensor"};
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::incomplete);
}

}  // namespace
}  // namespace gpuvet::test
