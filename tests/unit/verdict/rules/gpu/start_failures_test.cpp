#include <fmt/format.h>
#include <gmock/gmock.h>

#include "formats/kernel_log.hpp"
#include "support/evidence.hpp"

namespace gpuvet::test {
namespace {

const std::string adapter_failed = "[    5.600000] NVRM: GPU 0000:38:00.0: RmInitAdapter failed! (0x22:0x56:884)\n";
const std::string driver_loaded = "[    5.700000] NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.65.06\n";

Finding only_alarm_in(const std::string& log) {
  const auto report = judge_texts({evidence_file("table.txt"), log});
  EXPECT_EQ(alarms_of(report).size(), 1) << log;
  return report.judgement.findings.at(0);
}

TEST(StartFailures, ACauseInSoftwareBlamesNoGpu) {
  for (const auto& log :
       {"[    5.500000] NVRM: The NVIDIA GPU 0000:38:00.0 (PCI ID: 10de:2b85)\n"
        "               NVRM: installed in this system requires use of the NVIDIA open kernel modules.\n" +
            adapter_failed,
        "[    5.500000] NVRM: BAR1 is 0M @ 0x0 (PCI:0000:38:00.0)\n" + driver_loaded}) {
    const auto finding = only_alarm_in(log);
    EXPECT_EQ(std::pair(finding.code, finding.remedy),
              std::pair(std::string("gpu.start_failed"), Remedy::fix_software));
    EXPECT_THAT(finding.gpus, testing::IsEmpty());
  }
}

TEST(StartFailures, AMissingCableNeedsService) {
  const auto finding =
      only_alarm_in("[    5.500000] NVRM: GPU 0000:38:00.0: GPU does not have the necessary power cables connected.\n" +
                    adapter_failed);
  EXPECT_EQ(finding.remedy, Remedy::service);
  EXPECT_THAT(finding.gpus, testing::ElementsAre("0000:38:00.0"));
}

TEST(StartFailures, OneWithNoCauseIsALostGpuUntilTheDriverIsLoadedAgain) {
  EXPECT_EQ(only_alarm_in(adapter_failed).code, "gpu.lost");
  EXPECT_THAT(alarms_of(judge_texts({evidence_file("table.txt"), adapter_failed + driver_loaded})), testing::IsEmpty());
}

TEST(StartFailures, ALiveLogShowsAGpuThatFellOffWithNoXidAndCountsItOnce) {
  const auto events = formats::parse_kernel_log(
      "4,1,5000000,-;NVRM: The NVIDIA GPU 0000:38:00.0\\x0aNVRM: installed in this system has\\x0aNVRM: fallen off the "
      "bus and is not\n"
      "4,2,5100000,-;NVRM: loading NVIDIA UNIX Open Kernel Module\n"
      "4,3,9000000,-;NVRM: Xid (PCI:0000:28:00): 79, GPU has fallen off the bus.\n"
      "4,4,9000001,-;NVRM: GPU 0000:28:00.0: GPU has fallen off the bus.\n"
      "5,5,9500000,-;audit: grep NVRM: Xid (PCI:0000:18:00): 79, x\n",
      100);
  std::vector<std::string> seen;
  seen.reserve(events.size());
  for (const auto& event : events)
    seen.push_back(fmt::format("{} {} {} {}", event.pci, event.code, event.count, event.before_reload));
  EXPECT_THAT(seen, testing::ElementsAre("0000:38:00.0 79 1 false", "0000:28:00.0 79 1 false"));
}

}  // namespace
}  // namespace gpuvet::test
