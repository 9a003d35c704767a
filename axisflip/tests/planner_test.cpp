// Which kernel a kind of problem gets. A wrong choice gives right results, several times more slowly.
#include <gtest/gtest.h>

#include <axisflip.hpp>
#include <random>

#include "planner.hpp"
#include "tile_search.hpp"

namespace axisflip::test {
namespace {

using namespace detail;

Schedule planned(const Layout& layout, const Setting& setting = {}, uint64_t flip = 0) {
  Schedule schedule;
  plan_schedule(make_problem(layout.problem(), flip), setting, schedule);
  return schedule;
}

TEST(Planner, EachKindOfProblemGetsItsKernel) {
  const Setting narrowing{.output_bytes = 1};
  const std::vector<int> shuffled{4, 18, 2, 8, 3, 15, 14, 12, 17, 6, 11, 1, 7, 0, 13, 19, 9, 16, 10, 5};
  const std::vector<std::pair<Schedule, const char*>> cases{
      {planned({{8192, 8192}, {1, 0}, AXISFLIP_F32}), "tiles"},
      {planned({{6400, 6400, 3}, {2, 0, 1}, AXISFLIP_U8}, {}, 0b100), "tiles"},
      {planned({std::vector<int64_t>(20, 2), shuffled, AXISFLIP_C64}), "tiles"},
      {planned({{1531, 591}, {1, 0}, AXISFLIP_BF16}), "squares"},
      {planned({{6528, 4608}, {1, 0}, AXISFLIP_BF16}), "patches"},
      {planned({{16, 64, 3136}, {0, 2, 1}, AXISFLIP_F16}), "patches"},
      {planned({{14336, 4096}, {1, 0}, AXISFLIP_BF16}, narrowing), "patches"},
      {planned({{16, 4, 32, 128}, {0, 2, 1, 3}, AXISFLIP_BF16}), "gather 16-byte"},
      {planned({{32, 4, 1 << 19}, {0, 1, 2}, AXISFLIP_BF16, 0, {1 << 19, 0, 1}}), "gather 16-byte"},
      {planned({{5000, 3000, 3}, {0, 1, 2}, AXISFLIP_F32, 0, {3, 0, 1}}), "words of 4"},
      {planned({{1 << 25, 3}, {0, 1}, AXISFLIP_U8, 0, {4, 1}}), "words of 8"},
      {planned({{8000, 1920, 3}, {0, 1, 2}, AXISFLIP_U8}, {}, 0b010), "words of 8"},
      {planned({{2, 2'184'525}, {1, 0}, AXISFLIP_U8}), "words of 8"},
      {planned({{8191, 16'387}, {1, 0}, AXISFLIP_U8}), "stored as patches"},
      {planned({{64, 512, 32, 128}, {0, 2, 1, 3}, AXISFLIP_BF16}, narrowing), "vectors"},
      {planned({{2048, 16, 8, 128}, {0, 2, 3, 1}, AXISFLIP_BF16}, narrowing), "tiles"},
      {planned({{2, 511, 50'257}, {0, 1, 2}, AXISFLIP_BF16, 0, {512 * 50'257, 50'257, 1}}, {.output_bytes = 4}),
       "words of 4"},
      {planned({{60'000, 1000}, {0, 1}, AXISFLIP_BF16, 0, {1003, 1}}, narrowing), "words of 4"},
      {planned({{2, 480, 640, 3}, {0, 2, 1, 3}, AXISFLIP_U8}), "words of 8"},
      {planned({{7, 3, 720, 1280}, {0, 2, 3, 1}, AXISFLIP_U8}), "words of 8"},
      {planned({{70, 3, 720, 1280}, {0, 2, 3, 1}, AXISFLIP_U8}), "tiles"},
      {planned({{2, 720, 1280, 3}, {0, 3, 1, 2}, AXISFLIP_U8}, {.output_bytes = 4}), "words of 4"},
      {planned({{969, 16, 4, 128}, {0, 2, 3, 1}, AXISFLIP_BF16}, narrowing), "words of 4"},
      {planned({{97, 3, 14, 16, 14, 16}, {0, 2, 4, 1, 3, 5}, AXISFLIP_BF16}, narrowing), "vectors"},
      {planned({{32, 64, 56, 56, 3, 3}, {0, 2, 3, 1, 4, 5}, AXISFLIP_F16, 0, {64 * 3364, 3364, 58, 1, 58, 1}}),
       "tiles"},
  };
  for (size_t place = 0; place < cases.size(); ++place) {
    const auto description = describe(cases[place].first);
    EXPECT_NE(description.find(cases[place].second), std::string::npos) << place << ": " << description;
  }
}

TEST(Planner, LargeDenseTensorsCanAlwaysHaveTilesThatFitTheDevice) {
  const Device turing{
      .multiprocessors = 40, .threads = 1024, .shared_bytes = 64 << 10, .copy_bytes_per_second = 2.8e11};
  std::mt19937 random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    Layout layout{{}, {}, AXISFLIP_BITS, size_t{1} << (trial % 3)};
    for (int axis = 0; axis < 2 + trial % 2; ++axis) {
      layout.shape.push_back(static_cast<int64_t>(70 + random() % (trial % 2 == 0 ? 20'000 : 1'200)));
      layout.axes.insert(layout.axes.begin() + random() % (axis + 1), axis);
    }
    const Setting setting{.pointers = {.output = trial % 5 == 0 ? 4 : widest_alignment},
                          .device = trial % 7 == 0 ? turing : Device{}};
    const auto problem = in_planned_units(make_problem(layout.problem()), setting);
    if (problem.rank < 2) continue;
    TileKernel kernel;
    ASSERT_TRUE(plan_tiles(problem, setting, kernel)) << testing::PrintToString(layout.shape);
    ASSERT_LE(kernel.shared_bytes, max_shared_bytes);
  }
}

TEST(Planner, AnOutputRunThatEndsInsideASectorIsMergedFurther) {
  const auto box =
      box_space(make_problem(Layout{{6, 41, 37, 51, 43, 5}, {2, 4, 5, 3, 0, 1}, AXISFLIP_U8}.problem()), {});
  const auto merged = merged_space(box).value_or(box);
  EXPECT_EQ(merged.problem.axes[0].extent, 6 * 41 * 51);
  EXPECT_EQ(merged.problem.axes[1].extent, 43 * 5);
}

TEST(Planner, NeighbouringBlocksLengthenAShortInputRun) {
  const auto schedule = planned({{5, 3, 2, 5, 5, 3, 5, 5, 3, 5, 2, 2, 2, 2, 3, 4},
                                 {10, 3, 6, 0, 7, 13, 12, 2, 11, 8, 15, 9, 14, 4, 1, 5},
                                 AXISFLIP_F16});
  ASSERT_EQ(schedule.kind, KernelKind::tile);
  // The output's slowest axis has a stride of 192 bytes in the input, so it must not be the blocks' slowest.
  ASSERT_GT(schedule.tile.outer_rank, 1);
  EXPECT_GE(schedule.tile.outer[schedule.tile.outer_rank - 1].in, 4096) << describe(schedule);
}

TEST(Planner, OnlyLargeDenseTensorsArePrefetched) {
  EXPECT_GT(planned({{8192, 8192}, {1, 0}, AXISFLIP_F32}).tile.pace.ahead, 0);
  const Setting h200{.device = {.copy_bytes_per_second = 4.3e12}};
  EXPECT_EQ(planned({{8192, 8192}, {1, 0}, AXISFLIP_F32}, h200).tile.pace.ahead, 0);
  for (const Layout& layout :
       {Layout{{8192, 8192}, {1, 0}, AXISFLIP_F32, 0, {16384, 1}}, Layout{{8191, 8193}, {1, 0}, AXISFLIP_U8},
        Layout{{41, 300'001}, {1, 0}, AXISFLIP_F32}}) {
    const auto schedule = planned(layout);
    ASSERT_EQ(schedule.kind, KernelKind::tile);
    EXPECT_EQ(schedule.tile.pace.ahead, 0) << describe(schedule);
  }
}

TEST(Planner, OnlyLargeOutputsWithGapsInsideSectorsHaveTheirRowEndsPrefetched) {
  const auto padded = [](int64_t planes, int64_t side, int64_t pitch) {
    return planned({{planes, side, side}, {0, 1, 2}, AXISFLIP_F32, 0, {}, {(side + 2) * pitch, pitch, 1}});
  };
  const auto prefetches = [](const Schedule& schedule) {
    return schedule.kind == KernelKind::tile ? schedule.tile.gapped_output : schedule.direct.gapped_row.value > 0;
  };
  const auto short_rows = padded(100'000, 13, 15);
  const auto long_rows = padded(1000, 113, 115);
  ASSERT_EQ(short_rows.kind, KernelKind::direct);
  EXPECT_EQ(short_rows.direct.gapped_row.value, 13);
  ASSERT_EQ(long_rows.kind, KernelKind::tile);
  EXPECT_TRUE(prefetches(long_rows));
  EXPECT_FALSE(prefetches(padded(100, 113, 115)));
  EXPECT_FALSE(prefetches(padded(1000, 112, 120)));
  EXPECT_FALSE(prefetches(planned({{8191, 8193}, {1, 0}, AXISFLIP_U8})));
}

TEST(Planner, AThreadThatAppliesArraysKeepsSeveralLoadsInFlight) {
  const Layout rows{{14336, 4096}, {0, 1}, AXISFLIP_F8_E4M3};
  EXPECT_EQ(planned(rows, {.output_bytes = 2}).direct.turns, 1);
  EXPECT_EQ(planned(rows, {.output_bytes = 2, .has_terms = true}).direct.turns, 4);
}

TEST(Planner, TheModelFollowsTheDevicesProperties) {
  const Layout bytes{{109, 105, 131, 81}, {3, 2, 1, 0}, AXISFLIP_U8};
  const double usual = planned(bytes).cost;
  EXPECT_GT(planned(bytes, {.device = {.multiprocessors = 66}}).cost, 1.05 * usual);
  EXPECT_GT(planned(bytes, {.device = {.copy_bytes_per_second = 6e12}}).cost, 1.05 * usual);
}

}  // namespace
}  // namespace axisflip::test
