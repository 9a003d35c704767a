#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

std::optional<Expectation> expectation_of(const Report& report, const char* check, const char* name) {
  auto judged = verdict::judge(report);
  return metric_of(judged, check, name).expected;
}

TEST(Expectations, PeaksFollowFromTheAttributes) {
  auto report = server(1);
  metric_of(report, "compute.vector", "fp32").clock_mhz = metric_of(report, "compute.tensor", "bf16").clock_mhz = 1980;
  EXPECT_NEAR(expectation_of(report, "memory.bandwidth", "copy")->peak, 3352, 1);
  EXPECT_NEAR(expectation_of(report, "compute.vector", "fp32")->peak, 66.9, 0.1);
  EXPECT_NEAR(expectation_of(report, "compute.tensor", "bf16")->peak, 1070, 1);
  EXPECT_NEAR(expectation_of(report, "link.host", "to_host")->peak, 63, 0.1);
  EXPECT_FALSE(expectation_of(report, "link.host", "both"));
}

TEST(Expectations, ProductsThatShareAnArchitectureAreToldApart) {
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

TEST(Expectations, AMeasuredModelWarnsAtATenthLess) {
  auto report = server(1);
  scale(metric_of(report, "memory.bandwidth", "copy"), 0.9);
  scale(metric_of(report, "compute.vector", "fp32"), 0.9);
  EXPECT_THAT(findings_of(report), ElementsAre("warn memory.slow 0", "warn compute.slow 0"));
  turn_into(report, "NVIDIA H100 X", 9, 0);
  EXPECT_THAT(findings_of(report), ElementsAre("info gpu.unlisted 0"));
}

}  // namespace
}  // namespace gpuvet::test
