#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Platform, ATranslatingIommuIsNotedOnBareMetalOnly) {
  auto report = idle_server(2);
  std::vector<PciFunction> functions;
  for (auto& gpu : report.node.gpus) {
    gpu.nvlinks = Unknown{Absence::not_supported};
    functions.push_back({.address = *gpu.pci,
                         .id = "10de:2330",
                         .class_code = "0302",
                         .driver = "nvidia",
                         .detail = PciDetail{.iommu = std::string("translating")}});
  }
  report.node.pci = functions;
  EXPECT_THAT(findings_of(report), testing::Contains("info link.acs_iommu"));
  report.node.host.virtualization = std::string("KVM");
  EXPECT_THAT(findings_of(report), testing::Not(testing::Contains("info link.acs_iommu")));
}

}  // namespace
}  // namespace gpuvet::test
