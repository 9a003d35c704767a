#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(PcieErrors, OldReplaysAreInfoAndNewOnesWarn) {
  auto report = idle_server(1);
  auto& gpu = report.node.gpus[0];
  gpu.link_errors.pcie_replays = 50'000;
  EXPECT_THAT(findings_of(report), ElementsAre("info link.errors 0"));
  gpu.after_load = gpu.counters();
  gpu.after_load->link_errors.pcie_replays = 60'000;
  EXPECT_THAT(findings_of(report), ElementsAre("warn link.errors 0"));
}

}  // namespace
}  // namespace gpuvet::test
