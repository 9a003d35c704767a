#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Host, ASmallDevShmMattersWithSeveralGpus) {
  for (const int gpus : {1, 2}) {
    auto report = idle_server(gpus);
    report.node.limits.shared_memory_bytes = 64 << 20;
    EXPECT_EQ(findings_of(report), std::vector<std::string>(gpus - 1, "warn limit.shared_memory"));
  }
}

}  // namespace
}  // namespace gpuvet::test
