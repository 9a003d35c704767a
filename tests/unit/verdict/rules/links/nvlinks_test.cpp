#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(NvLinks, FewerActiveLinksThanASiblingFail) {
  auto report = idle_server(2);
  std::vector<NvLink> links(18, {.active = true, .to_switch = true});
  report.node.gpus[0].nvlinks = links;
  links[4].active = false;
  report.node.gpus[1].nvlinks = links;
  report.node.software.fabric_manager = true;
  EXPECT_THAT(findings_of(report), ElementsAre("fail nvlink.down 1"));
}

}  // namespace
}  // namespace gpuvet::test
