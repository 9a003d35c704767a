#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(MemoryHealth, AFailedRemapTakesInTheErrorsThatLedToIt) {
  auto report = idle_server(1);
  auto& ecc = report.node.gpus[0].ecc;
  ecc.remap_pending = true;
  EXPECT_THAT(findings_of(report), ElementsAre("warn memory.repair_pending 0"));
  ecc.volatile_uncorrected = 2;
  EXPECT_THAT(findings_of(report), ElementsAre("fail ecc.uncorrected 0"));
  ecc.remap_failed = true;
  EXPECT_THAT(findings_of(report), ElementsAre("fail memory.remap_failed 0"));
  EXPECT_EQ(verdict::judge(report).judgement.worst()->evidence.size(), 3);
}

}  // namespace
}  // namespace gpuvet::test
