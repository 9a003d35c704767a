#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(KernelLogRules, AProgramsXidIsInfoAndAFaultNamesItsLine) {
  auto report = idle_server(2);
  log_event(report, {.pci = *report.node.gpus[0].pci, .code = 13, .count = 1});
  log_event(report, {.pci = *report.node.gpus[1].pci,
                     .code = 119,
                     .count = 1,
                     .count_under_load = 1,
                     .source = Source{"dmesg.txt", 812}});
  EXPECT_THAT(findings_of(report), ElementsAre("fail log.xid 1", "info log.xid_other 0"));
  EXPECT_EQ(verdict::judge(report).judgement.worst()->sources->at(0).text(), "dmesg.txt:812");
}

}  // namespace
}  // namespace gpuvet::test
