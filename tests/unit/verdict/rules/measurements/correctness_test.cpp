#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Correctness, AWrongValueFailsAndIsNotMeasuredAgain) {
  auto report = server(1);
  metric_of(report, "compute.tensor", "bf16").verification->wrong = 1;
  EXPECT_THAT(findings_of(report), ElementsAre("fail result.wrong 0"));
  EXPECT_FALSE(verdict::deserves_second_attempt(report, result_of(report, "compute.tensor")));
  report.finished = false;
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::fail);
}

TEST(Correctness, AWrongSmComesWithTheCommandThatRepeatsIt) {
  auto report = server(1);
  metric_of(report, "compute.cores", "wrong").value = 1.0;
  result_of(report, "compute.cores").defects = {{"wrong", "SM 41", {{"seed", std::int64_t{7}}}}};
  EXPECT_EQ(verdict::judge(report).judgement.worst()->command,
            "gpuvet --only compute.cores --gpus " + uuid(0) + " --seed 7");
}

}  // namespace
}  // namespace gpuvet::test
