#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Storage, DrivesWithTheSameFaultShareAFinding) {
  auto report = idle_server(1);
  for (const char* name : {"nvme0", "nvme1"})
    report.node.drives.push_back({.name = name, .pci = "0000:d0:00.0", .state = std::string("dead")});
  EXPECT_THAT(findings_of(report), ElementsAre("fail drive.failed nvme0 nvme1"));
  EXPECT_EQ(first_message(report), "nvme0, nvme1: its state is dead");
}

}  // namespace
}  // namespace gpuvet::test
