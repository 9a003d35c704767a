#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Newer, AFailureThatThisReleaseHasNoRuleForStands) {
  auto report = idle_server(1);
  report.judgement.findings = {{.code = "later.rule", .severity = Severity::fail, .gpus = {uuid(0)}}};
  EXPECT_THAT(findings_of(report), ElementsAre("fail later.rule 0"));
}

}  // namespace
}  // namespace gpuvet::test
