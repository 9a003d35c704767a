// The kernels other than the tile kernel, on the CPU.
#include <gtest/gtest.h>

#include <deque>
#include <map>

#include "batch.hpp"
#include "direct_layout.hpp"
#include "emulation.hpp"
#include "fenced.hpp"
#include "square_trial.hpp"

namespace axisflip::test {
namespace {

using namespace detail;

Spread any_spread(const Problem& problem, std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  const uint32_t thread_bits = 6 + below(3);
  const uint32_t lane_bits = below(warp_bits + 1);
  const int turns = 1 + below(4);
  if (problem.rank < 2 || below(3) == 0)
    return {.across_bits = thread_bits, .thread_bits = thread_bits, .turns = turns};
  return {1 + below(problem.rank - 1),
          lane_bits,
          lane_bits + below(thread_bits - warp_bits + 1),
          thread_bits,
          below(2) == 0,
          turns,
          below(2) == 0};
}

TEST(Direct, EverySpreadOfThreadsIsRight) {
  std::map<std::string, int> seen;
  std::mt19937 random(1);
  for (unsigned seed = 0; seed < 1500; ++seed) {
    const Trial trial(seed, 12'000, Trial::kind_of(seed));
    const Fenced input(trial.input, seed % 4 == 0);
    const Fenced output(trial.output, seed % 5 == 0);
    auto problem = make_problem(trial.layout.problem());
    const auto tensors = locate(problem, input.origin, output.origin, problem.element_bytes);
    const auto setting = setting_for(problem, trial.scaling(), tensors);
    problem = in_planned_units(problem, setting);
    Schedule schedule{.kind = KernelKind::direct, .element_bytes = problem.element_bytes};
    const auto spread = any_spread(problem, random);
    if (seed % 4 == 1 && problem.rank > 1 && input_order(problem)[0] != 0 && problem.element_bytes <= 8) {
      lay_out_squares(problem, 1 + seed / 4 % 2, schedule.direct);
    } else if (suits_patches(problem, setting)) {
      lay_out_patches(problem, setting, spread, schedule.direct);
    } else {
      lay_out_gather(problem, setting, spread, schedule.direct);
    }
    emulate(schedule, trial.scaling(), tensors);
    ASSERT_TRUE(output.holds(trial.expected)) << "seed " << seed << ": " << describe(schedule);
    const auto& direct = schedule.direct;
    seen["patches"] += direct.kind == Direct::patches ? 1 : 0;
    seen["squares"] += direct.kind == Direct::squares && direct.squares > 2 ? 1 : 0;
    seen["turns"] += direct.turns > 2 ? 1 : 0;
    seen["words"] += direct.kind == Direct::words ? 1 : 0;
    seen["words that cross axes"] += direct.kind == Direct::words && direct.wraps.jump != 0 ? 1 : 0;
  }
  for (const auto& [feature, count] : seen) EXPECT_GT(count, 20) << feature;
}

TEST(Direct, AMapOfDigitsGivesTheSumOfDigitsTimesStrides) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    DigitMap map;
    MapBuilder builder(map);
    uint32_t number = 0;
    Offsets expected{};
    for (auto axes = random() % 12; axes > 0; --axes) {
      const auto room = static_cast<uint32_t>(INT32_MAX / builder.volume());
      const uint32_t extent = 1 + random() % std::min(room, trial % 2 == 0 ? 7U : 70'000U);
      const uint32_t digit = trial % 3 == 0 ? extent - 1 : random() % extent;
      const Offsets stride{static_cast<uint32_t>(random()), static_cast<uint32_t>(builder.volume())};
      number += digit * builder.volume();
      expected = expected.plus(digit, stride);
      builder.append(extent, stride);
    }
    ASSERT_EQ(map.at(number), expected) << "trial " << trial;
  }
}

TEST(Direct, TheHalvesOfAProblemMakeTheWhole) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Trial trial(seed, 20'000);
    const Fenced input(trial.input, seed % 3 == 0);
    const Fenced output(trial.output, seed % 5 == 0);
    const auto problem = make_problem(trial.layout.problem());
    if (problem.rank == 0) continue;
    const auto tensors = locate(problem, input.origin, output.origin, problem.element_bytes);
    for (const auto& half : halves_of(problem)) emulate(half, trial.scaling(), tensors.input, tensors.output);
    ASSERT_TRUE(output.holds(trial.expected)) << "seed " << seed;
  }
  Schedule schedule;
  plan_schedule(make_problem(Layout{{1LL << 31}, {0}, AXISFLIP_U8, 0, {2}}.problem()), {}, schedule);
  EXPECT_EQ(schedule.kind, KernelKind::halves);
}

TEST(Batches, OfLikeAndUnlikeTensorsAreRight) {
  for (const unsigned alike : {1U, 3U, 150U}) {
    std::deque<Trial> trials;
    std::deque<Fenced> tensors;
    Batch batch;
    int launches = 0;
    const auto run = [&] {
      for (uint32_t item = 0; item < batch.kernel().item_count; ++item)
        EXPECT_EQ(batch.kernel().item(item).layout_at % alignof(DirectKernel), 0);
      for (uint32_t thread = 0; thread < batch.kernel().blocks * batch_threads; ++thread)
        move_batch(batch.kernel(), thread / batch_threads, thread % batch_threads);
      batch = {};
      ++launches;
    };
    for (unsigned seed = 0; trials.size() < 150; ++seed) {
      const Trial trial(seed, 5'000, Trial::kind_of(seed));
      for (unsigned copy = 0; trial.layout.type == AXISFLIP_BITS && copy < alike && trials.size() < 150; ++copy) {
        const auto problem = make_problem(trials.emplace_back(trial).layout.problem());
        const char* input = tensors.emplace_back(trial.input, seed % 2 == 0).origin;
        const auto placed =
            locate(problem, input, tensors.emplace_back(trial.output, seed % 3 == 0).origin, problem.element_bytes);
        const auto add = [&] { return batch.add(problem, setting_for(problem, {}, placed), placed); };
        if (add() == Batch::Outcome::added) continue;
        run();
        ASSERT_EQ(add(), Batch::Outcome::added);
      }
    }
    run();
    for (size_t place = 0; place < trials.size(); ++place)
      ASSERT_TRUE(tensors[2 * place + 1].holds(trials[place].expected)) << alike << ", " << place;
    EXPECT_EQ(launches == 1, alike == 150) << launches;
  }
}

TEST(Batches, TakeNoLargeTensorThatNeedsTiles) {
  const auto add = [](const Layout& layout) { return Batch().add(make_problem(layout.problem()), {}, {}); };
  EXPECT_EQ(add({{4096, 16}, {1, 0}, AXISFLIP_BF16}), Batch::Outcome::added);
  EXPECT_EQ(add({{8192, 4096}, {0, 1}, AXISFLIP_BF16, 0, {}, {8192, 1}}), Batch::Outcome::added);
  EXPECT_EQ(add({{1531, 1591}, {1, 0}, AXISFLIP_BF16}), Batch::Outcome::too_large);
  EXPECT_EQ(add({{4096, 4096}, {1, 0}, AXISFLIP_BF16}), Batch::Outcome::too_large);
}

TEST(InPlace, SquareMatricesTurnWhereTheyLie) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const SquareTrial trial(seed);
    const Fenced data(trial.data, seed % 3 == 0);
    transform_host(trial.layout, {.flags = AXISFLIP_IN_PLACE}, data.origin, data.origin);
    ASSERT_TRUE(data.holds(trial.expected)) << "seed " << seed;
  }
}

TEST(InPlace, AnyOtherOverlapIsRefused) {
  std::vector<float> data(64);
  const axisflip_scalar two{2, 0};
  const auto status = [&](const Layout& layout, const axisflip_options& options, int shift = 0) {
    const auto problem = layout.problem();
    return axisflip_transform_host(&problem, &options, data.data(), data.data() + shift, 1);
  };
  const Layout square{{4, 4}, {1, 0}, AXISFLIP_F32};
  EXPECT_EQ(status(square, {.flags = AXISFLIP_IN_PLACE}), AXISFLIP_OK);
  EXPECT_EQ(status(square, {}), AXISFLIP_OVERLAP);
  EXPECT_EQ(status(square, {.flags = AXISFLIP_IN_PLACE}, 1), AXISFLIP_OVERLAP);
  EXPECT_EQ(status(square, {.flags = AXISFLIP_IN_PLACE, .alpha = &two}), AXISFLIP_OVERLAP);
  for (const uint64_t flip : {1, 2, 3})
    EXPECT_EQ(status(square, {.flags = AXISFLIP_IN_PLACE, .flip = flip}), AXISFLIP_OVERLAP);
  for (const auto& other : {Layout{{4, 5}, {1, 0}, AXISFLIP_F32},
                            {{4, 4, 4}, {1, 2, 0}, AXISFLIP_F32},
                            {{4, 4}, {1, 0}, AXISFLIP_F32, 0, {5, 1}}})
    EXPECT_EQ(status(other, {.flags = AXISFLIP_IN_PLACE}), AXISFLIP_OVERLAP);
}

}  // namespace
}  // namespace axisflip::test
