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

}  // namespace
}  // namespace gpuvet::test
