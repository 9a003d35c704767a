#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Coverage, ASkippedCheckPassesUnlessItWasNamed) {
  auto report = server(1);
  result_of(report, "compute.tensor") = {.check = "compute.tensor", .gpus = {uuid(0)}, .status = Status::skipped};
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::pass);
  report.request.required = {"compute.tensor"};
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::incomplete);
}

}  // namespace
}  // namespace gpuvet::test
