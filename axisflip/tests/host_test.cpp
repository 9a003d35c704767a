#include <gtest/gtest.h>
#include <sys/wait.h>

#include <bit>
#include <set>

#include "fenced.hpp"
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
    const auto tiling = host::plan_tiling(problem, true, true);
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

TEST(Host, ThreadsWorkAfterAFork) {
  constexpr int64_t side = 2000;
  const Plan plan({{side, side}, {1, 0}, AXISFLIP_F32});
  std::vector<float> input(side * side);
  std::iota(input.begin(), input.end(), 0.0F);
  const auto right = [&] {
    std::vector<float> output(input.size(), 1);
    plan.execute_host(input.data(), output.data(), 4, 2, 3);
    for (int64_t at = 0; at < side * side; ++at) {
      if (output[at] != 2 * input[at % side * side + at / side] + 3) return false;
    }
    return true;
  };
  ASSERT_TRUE(right());
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(right() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace axisflip::test
