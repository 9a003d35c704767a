#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Incidents, ABusyGpuIsIncompleteAndALostOneFails) {
  auto report = idle_server(2);
  report.incidents = {{IncidentKind::in_use, {uuid(0)}, admission_stage, "busy"}};
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::incomplete);
  report.incidents.push_back({IncidentKind::hang, {uuid(1)}, "burn", "no answer"});
  report.incidents.push_back({IncidentKind::gpu_lost, {uuid(1)}, "NVML", "lost"});
  EXPECT_THAT(findings_of(report), ElementsAre("fail gpu.lost 1", "warn gpu.in_use 0"));
}

}  // namespace
}  // namespace gpuvet::test
