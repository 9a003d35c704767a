#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(KernelEvents, ALineIsOneObservationAndInfoOnceItIsOld) {
  auto report = idle_server(1);
  const std::string line = "controller is down; will reset";
  log_event(report, {.kind = KernelEventKind::drive_error, .count = 3, .text = line, .part = "nvme1"});
  log_event(report, {.kind = KernelEventKind::drive_error,
                     .count = 1,
                     .age_seconds = 2 * recent_seconds,
                     .text = line,
                     .part = "nvme2"});
  EXPECT_THAT(findings_of(report), ElementsAre("warn drive.failed nvme1", "info drive.failed nvme2"));
  EXPECT_THAT(verdict::judge(report).judgement.worst()->evidence, ElementsAre(HasSubstr(line)));
}

}  // namespace
}  // namespace gpuvet::test
