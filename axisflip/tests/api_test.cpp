#include <gtest/gtest.h>

#include "recent_plans.hpp"
#include "trial.hpp"

namespace axisflip::test {
namespace {

TEST(Host, RandomDenseProblemsAreRight) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Trial trial(seed, seed % 30 == 0 ? 1'000'000 : 20'000);
    const auto problem = trial.layout.problem();
    if (problem.type != AXISFLIP_BITS || problem.input_strides != nullptr) continue;
    ASSERT_EQ(axisflip_permute_host(problem.rank, problem.shape, problem.axes, problem.element_bytes,
                                    trial.input.bytes.data(), trial.output.bytes.data(), static_cast<int>(seed % 4)),
              AXISFLIP_OK);
    ASSERT_TRUE(trial.output.bytes == trial.expected) << "seed " << seed;
  }
}

TEST(Host, RankZeroEmptyAndNegativeAxes) {
  std::string output = "......";
  permute_host({}, {}, "x", output.data());
  EXPECT_EQ(output, "x.....");
  permute_host({2, 3}, {-1, 0}, "abcdef", output.data());
  EXPECT_EQ(output, "adbecf");
  EXPECT_NO_THROW(permute_host<char>({INT64_MAX, 0, INT64_MAX}, {2, 1, 0}, nullptr, nullptr));
  EXPECT_NO_THROW(permute<char>({4, 0}, {1, 0}, nullptr, nullptr));
}

TEST(Errors, HaveAStatusAndAMessageAndLeaveTheOutputAlone) {
  std::string buffer = "abcdef......";
  char* input = buffer.data();
  char* output = input + 6;
  const auto expect = [&](int status, const char* words, const Layout& layout, const void* from, void* to) {
    const auto [rank, shape, axes, type, bytes, input_strides, output_strides] = layout.problem();
    EXPECT_EQ(axisflip_permute_host(rank, shape, axes, bytes, from, to, 1), status) << words;
    EXPECT_EQ(axisflip_permute(rank, shape, axes, bytes, from, to, nullptr), status) << words;
    EXPECT_NE(std::string(axisflip_last_error()).find(words), std::string::npos) << axisflip_last_error();
    EXPECT_EQ(buffer, "abcdef......");
  };
  const Layout good{{2, 3}, {1, 0}, AXISFLIP_BITS, 1};
  expect(AXISFLIP_BAD_PERMUTATION, "repeated", {{2, 3}, {1, 1}, AXISFLIP_BITS, 1}, input, output);
  expect(AXISFLIP_BAD_PERMUTATION, "out of range", {{2, 3}, {2, 0}, AXISFLIP_BITS, 1}, input, output);
  expect(AXISFLIP_BAD_ARGUMENT, "negative", {{2, -3}, {1, 0}, AXISFLIP_BITS, 1}, input, output);
  expect(AXISFLIP_BAD_ARGUMENT, "0 bytes", {{2, 3}, {1, 0}, AXISFLIP_BITS, 0}, input, output);
  expect(AXISFLIP_BAD_ARGUMENT, "rank", {std::vector<int64_t>(65, 1), std::vector<int>(65), AXISFLIP_BITS, 1}, input,
         output);
  expect(AXISFLIP_TOO_LARGE, "overflows", {{1LL << 32, 1LL << 32}, {1, 0}, AXISFLIP_BITS, 1}, input, output);
  expect(AXISFLIP_NULL_POINTER, "input is null", good, nullptr, output);
  expect(AXISFLIP_NULL_POINTER, "output is null", good, input, nullptr);
  expect(AXISFLIP_OVERLAP, "overlap", good, input, output - 1);
  expect(AXISFLIP_OVERLAP, "overlap", good, input + 1, input);
}

TEST(Plans, ARememberedOneIsTheOneThatWouldBeMade) {
  detail::RecentPlans recent;
  std::minstd_rand random(1);
  for (int call = 0; call < 4000; ++call) {
    const auto pick = [&](auto one, auto other) { return random() % 2 == 0 ? one : other; };
    // Half of the calls repeat a few shapes, and the others overflow the cache.
    const Layout layout{{pick(600, 600 + call), 40, 300},
                        {2, 1, 0},
                        AXISFLIP_BITS,
                        pick(size_t{4}, size_t{8}),
                        {pick(12000, 12001), 300, 1}};
    const auto problem = detail::make_problem(layout.problem());
    detail::Setting setting{.pointers = {pick(256, 2), pick(256, 8)}, .device = {.multiprocessors = pick(132, 4000)}};
    if (setting.pointers.input >= 8 && pick(true, false)) setting.output_bytes = problem.element_bytes;
    detail::Schedule fresh;
    detail::plan_schedule(problem, setting, fresh);
    const auto& remembered = recent.get(problem, setting);
    ASSERT_EQ(describe(remembered), describe(fresh));
    ASSERT_EQ(remembered.cost, fresh.cost);
  }
}

TEST(Plans, AnExitHandlerMayStillCall) {
  static constexpr auto call = [] { permute<char>({4, 0}, {1, 0}, nullptr, nullptr); };
  EXPECT_EXIT(
      {
        call();
        static_cast<void>(std::atexit([] {
          call();
          _exit(7);
        }));
        std::exit(0);
      },
      testing::ExitedWithCode(7), "");
}

TEST(Plans, NeedNoGpuAndRefuseWhatMakesNoSense) {
  const Plan plan({{999, 1001}, {1, 0}, AXISFLIP_F32});
  EXPECT_NE(plan.describe().find("squares of 4-byte units"), std::string::npos);
  EXPECT_THROW(Plan({{4, 4}, {1, 0}, AXISFLIP_F32, 0, {}, {3, 1}}), Error);
  EXPECT_THROW(Plan({{4, 4}, {1, 0}, AXISFLIP_F32, 8}), Error);
  std::vector<float> values(2'000'000);
  try {
    plan.execute(values.data(), values.data() + 1'000'000, nullptr, {1, 1});
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.status, AXISFLIP_BAD_ARGUMENT);
  }
  EXPECT_EQ(axisflip_plan_execute(nullptr, nullptr, nullptr, nullptr, nullptr, nullptr), AXISFLIP_NULL_POINTER);
}

}  // namespace
}  // namespace axisflip::test
