#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Fabric, TheRemedyFollowsTheFault) {
  auto report = idle_server(1);
  const auto remedy_for = [&](const char* fault) {
    report.node.gpus[0].fabric.faults = std::vector<std::string>{fault};
    return verdict::judge(report).judgement.remedy;
  };
  EXPECT_EQ(remedy_for(fabric_fault::unhealthy_route), Remedy::reset_gpu);
  EXPECT_EQ(remedy_for(fabric_fault::no_partition), Remedy::fix_software);
  EXPECT_EQ(remedy_for(fabric_fault::route_recovery), Remedy::retest);
}

TEST(Fabric, ARegistrationInProgressFailsOnlyLongAfterTheDriverWasLoaded) {
  auto report = idle_server(1);
  report.node.gpus[0].cuda = Unknown{};
  report.node.gpus[0].fabric.state = std::string(fabric_state::in_progress);
  report.node.host.uptime_seconds = 40;
  EXPECT_THAT(findings_of(report), ElementsAre("warn fabric.starting"));
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::incomplete);
  report.node.host.uptime_seconds = 3600;
  EXPECT_THAT(findings_of(report), ElementsAre("fail fabric.not_ready 0"));
  report.node.software.driver_age_seconds = 20;
  EXPECT_THAT(findings_of(report), ElementsAre("warn fabric.starting"));
}

TEST(Fabric, AGpuInNoPartitionPassesUntilItIsToBeLoaded) {
  auto report = idle_server(1);
  report.node.gpus[0].cuda = Unknown{};
  report.node.gpus[0].fabric.state = std::string(fabric_state::in_progress);
  report.node.software.fabric_mode = 1;
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::pass);
  report.incidents.push_back(
      {IncidentKind::fabric_not_ready, {uuid(0)}, "CUDA start-up", "system not yet initialized"});
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::incomplete);
}

}  // namespace
}  // namespace gpuvet::test
