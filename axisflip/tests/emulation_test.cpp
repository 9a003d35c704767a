#include <gtest/gtest.h>

#include <map>

#include "emulation.hpp"
#include "fenced.hpp"
#include "tile_search.hpp"

namespace axisflip::test {
namespace {

using namespace detail;

void check_trials(unsigned first_seed, unsigned count, int64_t most_elements, std::map<std::string, int>& seen) {
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
    const Trial trial(seed, most_elements);
    const Fenced input(trial.input, seed % 3 == 0);
    const Fenced output(trial.output, seed % 7 == 0);
    const auto schedule =
        emulate(make_problem(trial.layout.problem()), trial.scaling(), input.origin, output.origin, route_of(seed));
    ASSERT_TRUE(output.holds(trial.expected)) << "seed " << seed << ": " << describe(schedule);
    seen["shifted rows"] += schedule.kind == KernelKind::tile && schedule.tile.row_shift > 0 ? 1 : 0;
    for (const char* feature : {"tiles", "merged", "cut", "gather", "words", "plain copy"}) {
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

TEST(Planner, AReversedFastestAxisOfTheInputStillGetsTiles) {
  Schedule schedule;
  plan_schedule(make_problem(Layout{{6400, 6400, 3}, {2, 0, 1}, AXISFLIP_U8}.problem(), 0b100), {}, schedule);
  EXPECT_EQ(schedule.kind, KernelKind::tile);
}

TEST(Planner, LargeDenseTensorsCanAlwaysHaveTiles) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    Layout layout{{}, {}, AXISFLIP_BITS, size_t{1} << (trial % 3)};
    for (int axis = 0; axis < 2 + trial % 2; ++axis) {
      layout.shape.push_back(static_cast<int64_t>(70 + random() % (trial % 2 == 0 ? 20'000 : 1'200)));
      layout.axes.insert(layout.axes.begin() + random() % (axis + 1), axis);
    }
    Schedule schedule;
    const Setting setting{.pointers = {.output = trial % 5 == 0 ? 4 : widest_alignment}};
    const auto problem = make_problem(layout.problem());
    ASSERT_TRUE(problem.rank < 2 || plan_tiles(in_widest_units(problem, 4), setting, schedule.tile))
        << testing::PrintToString(layout.shape);
  }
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
