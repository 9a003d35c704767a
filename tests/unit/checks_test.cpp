// The parts of the checks that run on the host.
#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "checks/burn_timeline.hpp"
#include "checks/chains.hpp"
#include "checks/core_census.hpp"
#include "inventory/host.hpp"
#include "os/files.hpp"

namespace gpuvet::test {
namespace {

TEST(Chains, EveryThreadAndLengthHasItsOwnChecksum) {
  using checks::ChainType;
  for (const auto type : {ChainType::fp64, ChainType::fp32, ChainType::int32}) {
    std::set<std::uint64_t> seen;
    for (const unsigned steps : {2048, 2112}) {
      for (const auto checksum : checks::expected_checksums(type, steps)) seen.insert(checksum);
    }
    EXPECT_EQ(seen.size(), 2 * checks::chain_seeds);
  }
  EXPECT_NE(checks::expected_checksums(ChainType::fp16, 2048), checks::expected_checksums(ChainType::fp16, 2049));
}

TEST(CoreCensus, NamesTheWrongAndTheSlowButNotThePreempted) {
  std::vector<checks::CoreRecord> records;
  for (unsigned round = 0; round < 2; ++round) {
    for (unsigned id = 0; id < 10; ++id) records.push_back({id, {}, {1000, 1000, 1000, 1000, 1000 + id}});
  }
  records[13].wrong_threads[checks::tensor_unit] = 1;
  records[4].cycles[checks::fp32_unit] = 9000;
  records[7].cycles[checks::fp64_unit] = records[17].cycles[checks::fp64_unit] = 1300;
  const auto census = checks::take_census(records);
  EXPECT_EQ(std::tuple(census.tested, census.wrong, census.slow), std::tuple(10, 1, 1));
  ASSERT_EQ(census.defects.size(), 2);
  EXPECT_EQ(census.defects[0].text, "multiprocessor 3 (tensor)");
  EXPECT_THAT(census.defects[1].text, testing::StartsWith("multiprocessor 7 (FP64, 1.30"));
}

TEST(BurnTimeline, ADayFitsInSixHundredPoints) {
  checks::BurnTimeline timeline(86'400);
  for (int second = 0; second < 86'400; ++second) timeline.add("power", "W", second, 700.0);
  EXPECT_EQ(timeline.series.at(0).x.size(), 600);
}

TEST(HostMemory, TheTightestCgroupAboveTheProcessIsTheLimit) {
  const auto root = std::filesystem::path(testing::TempDir()) / ("gpuvet-" + std::to_string(getpid()));
  const auto write = [&](const char* file, const char* text) {
    std::filesystem::create_directories((root / file).parent_path());
    os::replace_file(root / file, text);
  };
  write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    4000 kB\n");
  EXPECT_EQ(*inventory::available_host_memory(root), 4000 * 1024);
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "5000\n");
  write("sys/fs/cgroup/job/memory.current", "2000\n");
  EXPECT_EQ(*inventory::available_host_memory(root), 3000);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace gpuvet::test
