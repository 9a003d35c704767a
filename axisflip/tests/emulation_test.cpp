#include <gtest/gtest.h>

#include <map>

#include "emulation.hpp"
#include "fenced.hpp"

namespace axisflip::test {
namespace {

using namespace detail;

void check_trials(unsigned first_seed, unsigned count, int64_t most_elements, std::map<std::string, int>& seen) {
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
    const Trial trial(seed, most_elements, seed % 11 == 0 ? Trial::Kind::windows : Trial::Kind::any);
    const Fenced input(trial.input, seed % 3 == 0);
    const Fenced output(trial.output, seed % 7 == 0);
    const auto schedule =
        emulate(make_problem(trial.layout.problem()), trial.scaling(), input.origin, output.origin, route_of(seed));
    ASSERT_TRUE(output.holds(trial.expected)) << "seed " << seed << ": " << describe(schedule);
    if (const auto& tile = schedule.tile; schedule.kind == KernelKind::tile) {
      seen["overlapping run"] +=
          trial.input.bytes.size() < static_cast<size_t>(schedule.bytes) && seed % 11 == 0 ? 1 : 0;
      seen["shifted rows"] += tile.byte_order.row_shift > 0 ? 1 : 0;
      seen["rows apart"] += tile.byte_order.rows_apart && tile.output_rows.volume >= 16 ? 1 : 0;
      seen[tile.table_columns > 0 ? "rotated table" : "rotated stride"] += tile.byte_order.rotation > 0 ? 1 : 0;
      seen["prefetched"] += tile.pace.ahead > 0 && tile.blocks > 1 ? 1 : 0;
      seen["gapped tile"] += tile.gapped_output ? 1 : 0;
    }
    seen["gapped gather"] += schedule.kind == KernelKind::direct && schedule.direct.gapped_row.value > 0 ? 1 : 0;
    for (const char* feature : {"tiles", "merged", "cut", "bulk", "gather", "words", "squares", "plain copy"}) {
      seen[feature] += describe(schedule).find(feature) != std::string::npos ? 1 : 0;
    }
  }
}

TEST(Emulation, RandomProblemsReachEveryKernelAndAreRight) {
  std::map<std::string, int> seen;
  check_trials(0, 1500, 60'000, seen);
  for (const auto& [feature, count] : seen) EXPECT_GT(count, 10) << feature;
}

TEST(Emulation, ProblemsLargeEnoughForFullTilesAreRight) {
  std::map<std::string, int> seen;
  check_trials(10'000, 30, 2'500'000, seen);
  EXPECT_GT(seen["tiles"], 15);
}

TEST(Emulation, EveryTileOfBytesThatIsStoredAsPatchesIsRight) {
  std::map<std::string, int> seen;
  for (unsigned seed = 0; seed < 850; ++seed) {
    const Trial trial(seed, seed % 10 < 2 ? 300'000 : 40'000, Trial::kind_of(seed), true);
    const Fenced input(trial.input, seed % 3 == 0);
    const Fenced output(trial.output, seed % 5 == 0);
    const auto problem = make_problem(trial.layout.problem());
    const auto tensors = locate(problem, input.origin, output.origin, 1);
    const auto schedule = plan_any_patches(problem, tensors, seed);
    if (!schedule) continue;
    emulate(*schedule, {}, tensors);
    ASSERT_TRUE(output.holds(trial.expected)) << "seed " << seed << ": " << describe(*schedule);
    const auto& tile = schedule->tile;
    ++seen[tile.merged_output.rank > 0 ? "merged" : "box"];
    ++seen[tile.ragged ? "ragged" : "whole words"];
    seen["cut"] += tile.cut ? 1 : 0;
    seen["segments"] += tile.patches.segments.value > 1 ? 1 : 0;
    seen["stretches"] += tile.patches.stretch < tile.output_rows.volume ? 1 : 0;
  }
  EXPECT_EQ(seen.size(), 7);
  for (const auto& [feature, count] : seen) EXPECT_GT(count, 10) << feature;
}

TEST(Emulation, TheLastTileOfAHugeTensorIsPlacedPast32Bits) {
  const Layout layout{{3, 70'001, 70'003}, {0, 2, 1}, AXISFLIP_BITS, 1};
  const auto problem = make_problem(layout.problem());
  Schedule schedule;
  plan_schedule(problem, {}, schedule);
  const auto map = [&] {
    return static_cast<char*>(
        mmap(nullptr, problem.bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  };
  char* input = map();
  char* output = map();
  if (input == MAP_FAILED || output == MAP_FAILED) GTEST_SKIP() << "the kernel does not overcommit";
  const int64_t last = problem.bytes() - 1;
  input[last - 1] = 'x';
  for (uint32_t back = 1; back <= 2; ++back)
    emulate_block(schedule.tile, schedule.tile.blocks - back, input, output, Move<uint8_t>{});
  EXPECT_EQ(output[last - 70'001], 'x');
  munmap(input, problem.bytes());
  munmap(output, problem.bytes());
}

}  // namespace
}  // namespace axisflip::test
