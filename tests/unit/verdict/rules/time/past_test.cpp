#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(PastRules, AThirdEpisodeWithinAMonthMakesAnOffender) {
  auto report = idle_server(1);
  report.past = Past{.parts = {{.id = uuid(0), .is_gpu = true}}};
  for (const double days_ago : {20, 10, 1}) {
    EXPECT_THAT(findings_of(report), IsEmpty());
    report.past->parts[0].episodes.push_back(
        {.code = "log.xid", .severity = Severity::fail, .remedy = Remedy::reset_gpu, .days_ago = days_ago});
  }
  EXPECT_THAT(findings_of(report), ElementsAre("fail history.offender 0"));
  EXPECT_EQ(verdict::judge(report).judgement.remedy, Remedy::replace);
}

}  // namespace
}  // namespace gpuvet::test
