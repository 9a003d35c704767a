#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Siblings, TheOddGpuWarnsAndInATieAllDo) {
  auto report = idle_server(4);
  report.node.gpus[3].board.vbios = std::string("1.2");
  EXPECT_THAT(findings_of(report), ElementsAre("warn sibling.vbios 3"));
  report.node.gpus[2].board.vbios = std::string("1.2");
  EXPECT_THAT(findings_of(report), ElementsAre("warn sibling.vbios 0 1 2 3"));
}

}  // namespace
}  // namespace gpuvet::test
