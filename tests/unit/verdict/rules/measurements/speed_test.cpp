#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Speed, AnUnknownArchitectureIsComparedWithSiblingsOnly) {
  auto report = server(2);
  turn_into(report, "NVIDIA Z1", 19, 0);
  for (const int gpu : {0, 1}) scale(metric_of(report, "memory.bandwidth", "read", gpu), 0.1);
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::pass);
  scale(metric_of(report, "memory.bandwidth", "read", 1), 0.8);
  EXPECT_THAT(findings_of(report), ElementsAre("fail memory.slow 1", "info gpu.unknown_architecture 0 1"));
}

TEST(Speed, ASlowHostLinkFailsThatGpuAlone) {
  auto report = server(4);
  metric_of(report, "link.host", "to_host", 2).value = 14.0;
  EXPECT_THAT(findings_of(report), ElementsAre("fail link.slow 2"));
  report = server(1);
  metric_of(report, "link.host", "to_host").value = 14.0;
  report.node.software.confidential_computing = true;
  EXPECT_THAT(findings_of(report), IsEmpty());
}

TEST(Speed, NoWorkDoneIsNeverAPass) {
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

}  // namespace
}  // namespace gpuvet::test
