#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Presence, AGpuOnTheBusIsUnboundOrHidden) {
  auto report = idle_server(1);
  const auto with_driver = [&](const char* driver) {
    report.node.pci = std::vector<PciFunction>{
        {.address = *report.node.gpus[0].pci, .id = "10de:2330", .class_code = "0302", .driver = "nvidia"},
        {.address = "0000:99:00.0", .id = "10de:2330", .class_code = "0302", .driver = driver}};
    return findings_of(report);
  };
  EXPECT_THAT(with_driver("none"), ElementsAre("fail gpu.unbound 0000:99:00.0"));
  EXPECT_THAT(with_driver("vfio-pci"), ElementsAre("info gpu.hidden"));
}

}  // namespace
}  // namespace gpuvet::test
