#include "support/findings.hpp"
#include "support/server.hpp"
#include "verdict/core/findings.hpp"

namespace gpuvet::test {
namespace {

using verdict::code;

TEST(Findings, TheHeadlineIsTheFailureWithTheHeaviestRemedy) {
  verdict::Findings findings;
  findings.add(code.inforom_corrupt, Severity::warn, {.gpus = {"0"}}, "a", {.remedy = Remedy::replace});
  findings.add(code.log_xid, Severity::fail, {.gpus = {"1"}}, "b");
  findings.add(code.cores_wrong, Severity::fail, {.gpus = {"2"}}, "c");
  EXPECT_THAT(findings_in(findings.judgement()),
              ElementsAre("fail cores.wrong 2", "fail log.xid 1", "warn inforom.corrupt 0"));
}

TEST(Findings, ACauseTakesInOnlyTheSymptomsOfItsOwnGpu) {
  verdict::Findings findings;
  findings.add(code.clock_thermal, Severity::warn, {.gpus = {"0"}}, {"hot", "", "fan; stopped"});
  for (const char* gpu : {"0", "1"}) findings.add(code.compute_slow, Severity::fail, {.gpus = {gpu}}, "slow");
  const auto judgement = findings.judgement();
  EXPECT_THAT(findings_in(judgement), ElementsAre("fail clock.thermal 0", "fail compute.slow 1"));
  EXPECT_THAT(judgement.findings[0].evidence, ElementsAre("hot", "fan; stopped", "slow"));
}

TEST(Findings, AWaivedCauseExplainsNothing) {
  verdict::Findings findings({Waiver{"clock.thermal", "summer"}});
  findings.add(code.clock_thermal, Severity::warn, {.gpus = {"0"}}, "hot");
  findings.add(code.compute_slow, Severity::fail, {.gpus = {"0"}}, "slow");
  EXPECT_THAT(findings_in(findings.judgement()), ElementsAre("fail compute.slow 0", "info clock.thermal 0"));
}

TEST(Findings, AGapStandsOnceWithEachOfItsGpusAndParts) {
  verdict::Findings findings;
  for (const char* name : {"b", "a", "b"}) {
    findings.not_seen({.gpus = {name}}, "ECC", "no permission");
    findings.not_seen({.parts = {name}}, "drives", "no answer");
  }
  const auto unchecked = findings.judgement().unchecked;
  ASSERT_EQ(unchecked.size(), 2);
  EXPECT_THAT(unchecked[0].gpus, ElementsAre("b", "a"));
  EXPECT_EQ(unchecked[1].reason, "b, a: no answer");
}

}  // namespace
}  // namespace gpuvet::test
