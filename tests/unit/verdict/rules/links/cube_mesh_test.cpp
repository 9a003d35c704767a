#include <set>

#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

/// A virtual machine with these V100s of the mesh. The links between the two of `broken` are down.
std::vector<std::string> findings_of_mesh_part(const std::vector<int>& members, const std::set<int>& broken = {}) {
  constexpr std::array far_ends{"123344", "022355", "011336", "001227", "005677", "114667", "245577", "344566"};
  auto report = idle_server(static_cast<int>(members.size()));
  report.node.host.virtualization = std::string("KVM");
  turn_into(report, "Tesla V100-SXM2-16GB", 7, 0);
  auto& gpus = report.node.gpus;
  for (auto& gpu : gpus) {
    gpu.cuda = Unknown{};
    gpu.memory = {};
    std::vector<NvLink> links;
    for (const char digit : std::string_view(far_ends.at(members[gpu.index]))) {
      const auto far = std::ranges::find(members, digit - '0');
      auto& link = links.emplace_back();
      link.active = far != members.end() && broken != std::set{*far, members[gpu.index]};
      if (link.active) link.remote_pci = gpus[far - members.begin()].pci;
    }
    gpu.nvlinks = links;
  }
  return findings_of(report);
}

TEST(CubeMesh, EveryHealthyPartPasses) {
  for (const auto& members : std::vector<std::vector<int>>{{0, 1, 2, 3}, {7, 5, 4, 6}, {0, 2, 4, 6}, {1, 2}, {0, 3, 7}})
    EXPECT_THAT(findings_of_mesh_part(members), IsEmpty()) << testing::PrintToString(members);
}

TEST(CubeMesh, ALinkThatIsDownNamesItsTwoEnds) {
  EXPECT_THAT(findings_of_mesh_part({0, 1, 2, 3}, {0, 1}), ElementsAre("warn nvlink.down 0 1"));
  EXPECT_THAT(findings_of_mesh_part({4, 5, 6, 7}, {5, 6}), ElementsAre("warn nvlink.down 1 2"));
}

}  // namespace
}  // namespace gpuvet::test
