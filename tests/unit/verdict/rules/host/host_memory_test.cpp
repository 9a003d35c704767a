#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(HostMemory, UncorrectedErrorsFailAndAFewCorrectedOnesPass) {
  auto report = idle_server(1);
  report.node.host_health.memory_controllers = std::vector<MemoryController>{{"mc0", 5, 0}, {"mc1", 0, 1}};
  EXPECT_THAT(findings_of(report), ElementsAre("fail host.memory_errors mc1"));
}

}  // namespace
}  // namespace gpuvet::test
