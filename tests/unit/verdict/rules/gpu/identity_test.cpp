#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Identity, OneOddFactWarnsAndTwoFail) {
  auto report = idle_server(1);
  auto cuda = *report.node.gpus[0].cuda;
  cuda.multiprocessors = 108;
  report.node.gpus[0].cuda = cuda;
  EXPECT_THAT(findings_of(report), ElementsAre("warn identity.mismatch 0"));
  cuda.major = 8;
  report.node.gpus[0].cuda = cuda;
  EXPECT_THAT(findings_of(report), ElementsAre("fail identity.mismatch 0"));
}

}  // namespace
}  // namespace gpuvet::test
