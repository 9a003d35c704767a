#include "support/findings.hpp"
#include "support/server.hpp"
#include "support/wiring.hpp"

namespace gpuvet::test {
namespace {

TEST(Collective, OnlyTheBusBandwidthOfALargeAllReduceIsJudged) {
  auto report = measured_server(8, Wiring::nvswitch);
  auto& result = report.results.emplace_back(collective_figures(250));
  result.gpus = report.results[report.results.size() - 2].gpus;
  result.metrics[0].value = 100.0;
  EXPECT_THAT(findings_of(report), ElementsAre("fail collective.slow 0 1 2 3 4 5 6 7"));
  EXPECT_THAT(first_message(report), HasSubstr("bus bandwidth of 1 GiB, all_reduce"));
  result.conditions["NCCL_P2P_DISABLE"] = "1";
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::warn);
  result.metrics[0].params["bytes"] = std::int64_t{256} << 20;
  EXPECT_THAT(findings_of(report), IsEmpty());
  result.metrics[0].verification->wrong = 1;
  EXPECT_EQ(verdict::judge(report).judgement.findings.at(0).code, "collective.wrong");
}

}  // namespace
}  // namespace gpuvet::test
