#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(PartSpeed, ANumaNodeThatIsSlowerThanTheOthersWarns) {
  auto report = idle_server(1);
  report.node.host.confined = false;
  auto& result = report.results.emplace_back(Result{.check = "host.memory"});
  for (const auto& [node, rate] : {std::pair{"node0", 200.0}, {"node1", 160.0}})
    result.metrics.push_back({.name = "copy", .value = rate, .params = {{"part", node}}});
  EXPECT_THAT(findings_of(report), ElementsAre("warn host.memory_slow node1"));
}

}  // namespace
}  // namespace gpuvet::test
