#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Software, AKernelModuleOfAnotherVersionBlamesNoGpu) {
  auto report = idle_server(1);
  report.node.software.kernel_module = std::string("1.0");
  EXPECT_THAT(findings_of(report), ElementsAre("fail driver.mismatch"));
}

}  // namespace
}  // namespace gpuvet::test
