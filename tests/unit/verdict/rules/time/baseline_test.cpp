#include "support/findings.hpp"
#include "support/server.hpp"
#include "verdict/rules/time/run_summary.hpp"

namespace gpuvet::test {
namespace {

TEST(Baseline, OneNewErrorAndAReplacedGpuWarn) {
  auto report = idle_server(2);
  report.baseline = verdict::baseline_of(report);
  EXPECT_THAT(findings_of(report), IsEmpty());
  report.node.gpus[0].ecc.lifetime_uncorrected = 1;
  report.node.gpus[1].uuid = uuid(7);
  EXPECT_THAT(findings_of(report), testing::IsSupersetOf({"warn baseline.counters 0", "warn baseline.swapped 7"}));
}

TEST(Baseline, AVirtualMachinesHostLinkMayVaryWithTheLoadOfItsHost) {
  const auto judged = [](const char* virtualization, double to_device, double to_host) {
    auto report = server(1);
    report.node.host.virtualization = std::string(virtualization);
    for (const char* name : {"to_device", "to_host"}) metric_of(report, "link.host", name).value = 58.0;
    report.baseline = verdict::baseline_of(report);
    metric_of(report, "link.host", "to_device").value = to_device;
    metric_of(report, "link.host", "to_host").value = to_host;
    return findings_of(report);
  };
  EXPECT_THAT(judged("virtual machine", 34, 24), IsEmpty());
  EXPECT_THAT(judged("virtual machine", 29, 29), testing::ElementsAre("warn baseline.slower 0"));
  EXPECT_THAT(judged("none", 42, 42), testing::ElementsAre("warn baseline.slower 0"));
}

TEST(Baseline, ABurnOfAnotherLengthIsNotCompared) {
  auto report = server(1);
  report.results.push_back({.check = "burn", .gpus = {uuid(0)}, .metrics = {{.name = "tensor", .value = 780.0}}});
  report.baseline = verdict::baseline_of(report);
  report.request.burn_seconds = 600;
  metric_of(report, "burn", "tensor").value = 640.0;
  EXPECT_THAT(findings_of(report), IsEmpty());
  EXPECT_EQ(verdict::judge(report).judgement.unchecked.back().subject, "burn against the baseline");
}

}  // namespace
}  // namespace gpuvet::test
