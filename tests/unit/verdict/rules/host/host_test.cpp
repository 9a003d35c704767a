#include "formats/kernel_log.hpp"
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

TEST(Host, StallsAreMentionedAndOnlyASilentNfsServerWarns) {
  const auto findings = [](const std::string& records) {
    auto report = idle_server(1);
    report.node.kernel_log = formats::parse_kernel_log(records, 1000);
    return findings_of(report);
  };
  EXPECT_THAT(findings("3,1,500000000,-;Out of memory: Killed process 81220 (trainer) total-vm:9kB\n"),
              ElementsAre("info host.oom_kill"));
  EXPECT_THAT(findings("0,1,500000000,-;watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [python:4]\n"),
              ElementsAre("info host.stall"));
  const std::string silent = "5,1,500000000,-;nfs: server store1 not responding, still trying\n";
  EXPECT_THAT(findings(silent), ElementsAre("warn host.nfs_server"));
  EXPECT_THAT(findings(silent + "5,2,510000000,-;nfs: server store1 OK\n"), ElementsAre("info host.nfs_server"));
}

}  // namespace
}  // namespace gpuvet::test
