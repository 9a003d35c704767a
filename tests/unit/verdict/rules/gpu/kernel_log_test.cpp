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

TEST(KernelLogRules, Xid13CountsOnlyOnOneTpcFromSeveralPrograms) {
  const auto findings = [](std::vector<std::string> programs, std::int64_t elsewhere) {
    auto report = idle_server(8);
    KernelEvent event{
        .pci = *report.node.gpus[5].pci, .code = 13, .count = 20 + elsewhere, .programs = std::move(programs)};
    event.tpcs.emplace() = {{"GPC 1, TPC 3", 20}, {"GPC 2, TPC 0", elsewhere}};
    log_event(report, event);
    return findings_of(report);
  };
  EXPECT_THAT(findings({"gmx", "lmp"}, 1), ElementsAre("warn log.xid_recurs 5"));
  EXPECT_THAT(findings({"gmx", "lmp"}, 15), ElementsAre("info log.xid_other 5"));
  EXPECT_THAT(findings({"a.out"}, 1), ElementsAre("info log.xid_other 5"));
}

TEST(KernelLogRules, Xid31CountsOnlyWhileTheOtherGpusHaveNone) {
  auto report = idle_server(2);
  log_event(report, {.pci = *report.node.gpus[1].pci, .code = 31, .count = 12, .programs = {"gmx", "lmp"}});
  EXPECT_THAT(findings_of(report), ElementsAre("warn log.xid_recurs 1"));
  log_event(report, {.pci = *report.node.gpus[0].pci, .code = 31, .count = 3, .programs = {"gmx"}});
  EXPECT_THAT(findings_of(report), testing::Each(testing::StartsWith("info log.xid_other")));
}

}  // namespace
}  // namespace gpuvet::test
