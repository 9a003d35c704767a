#include <gtest/gtest.h>

#include <atomic>
#include <bit>
#include <deque>
#include <set>

#include "fenced.hpp"
#include "formats.hpp"
#include "host_targets.hpp"

namespace axisflip::test {
namespace {

using namespace detail;

TEST(Host, RandomProblemsAreRightOnEveryTargetCachedAndStreamed) {
  std::set<std::tuple<host::Gather, bool, bool>> seen;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    const int usual_elements = seed % 2 == 0 ? 30'000 : 600;
    const Trial trial(seed, seed % 25 == 0 ? 400'000 : usual_elements);
    const auto problem = make_problem(trial.layout.problem());
    const auto tiling = host::plan_tiling(problem, problem.element_bytes, {});
    seen.emplace(tiling.gather, tiling.column_loop >= 0, tiling.row_loop >= 0);
    const Fenced input(trial.input, seed % 4 < 2);
    for (const auto* kernels : host_targets()) {
      for (const int64_t large_bytes : {int64_t{0}, INT64_MAX}) {
        const Fenced output(trial.output, seed % 3 == 0);
        const auto tensors = locate(problem, input.origin, output.origin, problem.element_bytes);
        host::execute(problem, trial.scaling(), tensors.input, tensors.output,
                      {static_cast<int>(seed % 4), kernels, large_bytes, 4096});
        ASSERT_TRUE(output.holds(trial.expected)) << "seed " << seed << ", " << kernels->name << ", " << large_bytes;
      }
    }
  }
  for (const auto gather : {host::Gather::rows, host::Gather::vectors, host::Gather::cells}) {
    EXPECT_TRUE(seen.contains({gather, true, false}) && seen.contains({gather, false, true}));
  }
  EXPECT_TRUE(seen.contains({host::Gather::shuffles, false, false}));
  EXPECT_STREQ(axisflip_host_target(), host_targets().front()->name);
}

template <class Half>
void expect_rounding_as_on_the_gpu(axisflip_type type) {
  std::vector<uint16_t> input(65536);
  std::iota(input.begin(), input.end(), 0);
  const auto problem = make_problem(Layout{{65536}, {0}, type}.problem());
  const auto value_of = [](uint16_t bits) {
    Half half;
    std::memcpy(static_cast<void*>(&half), &bits, sizeof(bits));
    return static_cast<float>(half);
  };
  for (const auto* kernels : host_targets()) {
    for (const float alpha : {-1.0F, 1.5F, 0.001F, 1.0005F, 0.99975F, 700.3F}) {
      auto output = input;
      host::execute(problem, {type, {alpha, 0}}, input.data(), output.data(), {.kernels = kernels});
      for (const auto bits : input) {
        const auto expected = static_cast<float>(Half(alpha * value_of(bits)));
        const float got = value_of(output[bits]);
        ASSERT_TRUE(std::isnan(expected) ? std::isnan(got) : std::bit_cast<int>(got) == std::bit_cast<int>(expected))
            << kernels->name << ": " << alpha << " x " << bits;
      }
    }
  }
}

TEST(Host, EveryHalfRoundsAsOnTheGpu) {
  expect_rounding_as_on_the_gpu<__half>(AXISFLIP_F16);
  expect_rounding_as_on_the_gpu<__nv_bfloat16>(AXISFLIP_BF16);
}

TEST(Host, RowsThatStayContiguousAreNeverGatheredInSmallPieces) {
  for (int64_t row = 16; row < 3000; row += 1 + row / 8) {
    for (const bool callers_pool : {false, true}) {
      const auto problem = make_problem(Layout{{15, 64, 11, row}, {2, 1, 0, 3}, AXISFLIP_F32}.problem());
      const auto tuning = host::choose_tuning(problem.bytes(), {16, callers_pool}, false, true);
      const auto tiling = host::plan_tiling(problem, 4, tuning);
      EXPECT_TRUE(tiling.gather == host::Gather::rows || tiling.cell_bytes == 4 * row) << row;
    }
  }
}

TEST(Host, InputThatWouldCrowdAFewSetsOfTheCacheIsNotPrefetched) {
  const auto prefetches = [](int64_t columns) {
    const auto problem = make_problem(Layout{{900, columns}, {1, 0}, AXISFLIP_F32}.problem());
    return !host::plan_tiling(problem, 4, {.lines_ahead = 192}).input_lines.empty();
  };
  EXPECT_TRUE(prefetches(4000));
  EXPECT_FALSE(prefetches(4096));
}

TEST(Host, LargeElementsMoveWhole) {
  for (const size_t size : {100U, 513U, 70'000U}) {
    std::string input;
    std::string expected;
    for (const char letter : std::string("abcdef")) input.append(size, letter);
    for (const char letter : std::string("adbecf")) expected.append(size, letter);
    std::string output(input.size(), '.');
    Plan({{2, 3}, {1, 0}, AXISFLIP_BITS, size}).execute_host(input.data(), output.data());
    EXPECT_EQ(output, expected) << size;
  }
}

TEST(Host, ReversedRowsOfEveryLengthAreRight) {
  for (const int64_t cell : {1, 2, 3, 4, 8}) {
    for (const int64_t length : {2, 3, 5, 15, 16, 17, 64, 65, 100, 2049, 4099}) {
      constexpr int64_t rows = 70;
      Memory memory{std::vector<char>(rows * length * cell)};
      memory.owned.assign(memory.bytes.size(), true);
      std::ranges::generate(memory.bytes,
                            [random = std::mt19937(length)]() mutable { return static_cast<char>(random()); });
      auto expected = memory.bytes;
      for (int64_t at = 0; at < rows * length; ++at)
        std::copy_n(&memory.bytes[at * cell], cell,
                    &expected[(at / length * length + length - 1 - at % length) * cell]);
      const auto problem = make_problem(Layout{{rows, length}, {0, 1}, AXISFLIP_BITS, size_t(cell)}.problem(), 0b10);
      if (length >= 100) {
        EXPECT_EQ(host::plan_tiling(problem, cell, {}).gather == host::Gather::reversed, cell != 3);
      }
      for (const auto* kernels : host_targets()) {
        const Fenced input(memory, length % 2 == 0);
        const Fenced output(memory, true);
        const auto tensors = locate(problem, input.origin, output.origin, cell);
        host::execute(problem, {}, tensors.input, tensors.output, {.kernels = kernels});
        ASSERT_TRUE(output.holds(expected)) << cell << " x " << length << ", " << kernels->name;
      }
    }
  }
}

TEST(Host, ThreadsShareManyItemsOfMixedSizes) {
  for (unsigned round = 0; round < 30; ++round) {
    std::deque<Fenced> memory;
    std::vector<Trial> trials;
    std::vector<Item> items;
    for (unsigned seed = 20 * round; seed < 20 * round + 20; ++seed) {
      Trial trial(seed, seed % 2 == 0 ? 20 : 20'000);
      if (trial.layout.type != AXISFLIP_BITS) continue;
      const auto problem = make_problem(trial.layout.problem());
      const char* input = memory.emplace_back(trial.input, false).origin;
      items.push_back(
          {problem, locate(problem, input, memory.emplace_back(trial.output, true).origin, problem.element_bytes)});
      if (seed % 7 == 0) items.push_back({make_problem(Layout{{0}, {0}, AXISFLIP_F32}.problem()), {}});
      trials.push_back(std::move(trial));
    }
    host::execute(items, {static_cast<int>(1 + round % 5), host::chosen_target(), round % 2 == 0 ? 0 : INT64_MAX, 512});
    for (size_t place = 0; place < trials.size(); ++place)
      ASSERT_TRUE(memory[2 * place + 1].holds(trials[place].expected)) << "round " << round << ", item " << place;
  }
}

TEST(Host, ARunWriterGetsEachElementWithItsPlaceInTheOutput) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Trial trial(seed, 5'000);
    if (trial.layout.type != AXISFLIP_BITS) continue;
    const auto problem = make_problem(trial.layout.problem());
    const Fenced input(trial.input, true);
    const Fenced output(trial.output, false);
    const auto tensors = locate(problem, input.origin, output.origin, problem.element_bytes);
    std::atomic<int64_t> written = 0;
    const auto write = [&](const char* from, char* to, int64_t elements) {
      std::copy_n(from, elements * problem.element_bytes, to);
      written += elements;
    };
    host::execute(problem, {}, tensors.input, tensors.output, {2, host::chosen_target(), 0, 512, write});
    ASSERT_TRUE(output.holds(trial.expected)) << "seed " << seed;
    ASSERT_EQ(written, problem.elements) << "seed " << seed;
  }
}

TEST(Host, EveryTargetNarrowsFloatsToTheSameHalves) {
  std::vector<uint32_t> floats(100'003);
  std::ranges::generate(floats, std::mt19937(floats.size()));
  const auto problem = make_problem(Layout{{std::ssize(floats)}, {0}, AXISFLIP_F32}.problem());
  for (const auto* kernels : host_targets()) {
    std::vector<uint16_t> halves(floats.size());
    host::execute(problem, make_scaling(AXISFLIP_F32, {AXISFLIP_F16}), floats.data(), halves.data(),
                  {.kernels = kernels});
    for (size_t at = 0; at < floats.size(); ++at)
      ASSERT_EQ(halves[at], Half::narrow(std::bit_cast<float>(floats[at]))) << kernels->name << ": " << floats[at];
  }
}

}  // namespace
}  // namespace axisflip::test
