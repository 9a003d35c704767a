// axisflip_options, on each of the CPU's targets and in the GPU's kernels run on the CPU.
#include <gtest/gtest.h>

#include <set>

#include "conversion_trial.hpp"
#include "emulation.hpp"
#include "fenced.hpp"
#include "host_targets.hpp"

namespace axisflip::test {
namespace {

using namespace detail;

TEST(Conversion, RandomProblemsAreRightInTheKernelsAndOnEveryTarget) {
  std::set<std::tuple<int64_t, int64_t, KernelKind>> seen;
  std::set<Direct> bodies;
  for (unsigned seed = 0; seed < 1600; ++seed) {
    const ConversionTrial trial(seed);
    const auto problem = make_problem(trial.layout.problem(), trial.options.flip);
    const auto scaling = make_scaling(trial.layout.type, trial.options);
    const auto output_bytes = scaling.output_bytes(problem.element_bytes);
    const Fenced input(trial.input, seed % 2 == 0);
    const Fenced emulated(trial.output, seed % 5 == 0);
    const auto schedule = emulate(problem, scaling, input.origin, emulated.origin, route_of(seed));
    ASSERT_TRUE(emulated.holds(trial.expected)) << "seed " << seed << ": " << describe(schedule);
    if (schedule.kind == KernelKind::direct) bodies.insert(schedule.direct.kind);
    if (schedule.kind != KernelKind::copy) seen.emplace(problem.element_bytes, output_bytes, schedule.kind);
    for (const auto* kernels : host_targets()) {
      const Fenced output(trial.output, seed % 5 == 0);
      const auto tensors = locate(problem, input.origin, output.origin, output_bytes);
      host::execute(problem, scaling, tensors.input, tensors.output, {2, kernels, seed % 4 < 2 ? 0 : INT64_MAX, 4096});
      ASSERT_TRUE(output.holds(trial.expected)) << "seed " << seed << ", " << kernels->name;
    }
  }
  EXPECT_EQ(seen.size(), 2 * (4 * 4 + 1)) << "each pair of sizes, in both kernels";
  EXPECT_EQ(bodies.size(), 5);
}

TEST(Conversion, EveryHalfRoundsToFp8AsCudaDoes) {
  std::vector<uint16_t> input(65536);
  std::iota(input.begin(), input.end(), 0);
  const auto problem = make_problem(Layout{{65536}, {0}, AXISFLIP_F16}.problem());
  for (const auto& [type, flags] :
       {std::pair<int, int>{AXISFLIP_F8_E4M3, 0}, {AXISFLIP_F8_E4M3, AXISFLIP_SATURATE}, {AXISFLIP_F8_E5M2, 0}}) {
    const auto scaling = make_scaling(AXISFLIP_F16, {type, flags});
    const auto format = type == AXISFLIP_F8_E4M3 ? __NV_E4M3 : __NV_E5M2;
    const auto value_of = [&](uint8_t bits) {
      return static_cast<float>(__half(__nv_cvt_fp8_to_halfraw(bits, format)));
    };
    std::vector<std::vector<uint8_t>> outputs(1, std::vector<uint8_t>(input.size()));
    emulate(problem, scaling, reinterpret_cast<char*>(input.data()), reinterpret_cast<char*>(outputs[0].data()));
    for (const auto* kernels : host_targets())
      host::execute(problem, scaling, input.data(), outputs.emplace_back(input.size()).data(), {.kernels = kernels});
    for (const auto bits : input) {
      const uint8_t expected = __nv_cvt_halfraw_to_fp8({bits}, flags != 0 ? __NV_SATFINITE : __NV_NOSAT, format);
      for (const auto& output : outputs) {
        ASSERT_TRUE(std::isnan(value_of(expected)) ? std::isnan(value_of(output[bits])) : output[bits] == expected)
            << type << ", " << flags << ": " << bits;
      }
    }
  }
}

TEST(Conversion, PixelsBecomeScaledPlanesInReverseOrder) {
  const std::array<uint8_t, 6> pixels{2, 4, 6, 8, 10, 255};
  std::array<float, 6> planes{};
  const axisflip_scalar half{0.5, 0};
  transform_host({{2, 3}, {1, 0}, AXISFLIP_U8}, {.output_type = AXISFLIP_F32, .flip = 0b10, .alpha = &half},
                 pixels.data(), planes.data());
  EXPECT_EQ(planes, (std::array<float, 6>{3, 127.5, 2, 5, 1, 4}));
}

TEST(Conversion, OptionsThatMakeNoSenseAreRefused) {
  std::array<double, 16> memory{};
  const axisflip_scalar two{2, 0};
  const auto expect = [&](const char* words, axisflip_type type, const axisflip_options& options, size_t input = 12) {
    const Layout layout{{2, 2}, {1, 0}, type, type == AXISFLIP_BITS ? 4U : 0U};
    const auto problem = layout.problem();
    EXPECT_NE(axisflip_transform(&problem, &options, &memory[input], memory.data(), nullptr), AXISFLIP_OK) << words;
    EXPECT_NE(axisflip_transform_host(&problem, &options, &memory[input], memory.data(), 1), AXISFLIP_OK) << words;
    EXPECT_NE(std::string(axisflip_last_error()).find(words), std::string::npos) << axisflip_last_error();
  };
  expect("numeric type", AXISFLIP_BITS, {AXISFLIP_F32});
  expect("no type 99", AXISFLIP_F32, {99});
  expect("from complex64 to float32", AXISFLIP_C64, {AXISFLIP_F32});
  expect("floating type", AXISFLIP_U8, {.output_type = AXISFLIP_I32, .alpha = &two});
  expect("flag", AXISFLIP_F32, {.flags = 64});
  expect("lacks", AXISFLIP_F32, {.flip = 0b100});
  expect("real type", AXISFLIP_F32, {.scale = &two});
  expect("overlap", AXISFLIP_U8, {AXISFLIP_F64}, 3);
}

TEST(Many, NothingIsWrittenUnlessEveryItemIsGood) {
  const Layout good{{2, 3}, {1, 0}, AXISFLIP_BITS, 1};
  const Layout bad{{2, 3}, {1, 1}, AXISFLIP_BITS, 1};
  std::string output(12, '.');
  std::vector<axisflip_item> items{{good.problem(), "abcdef", output.data()}, {bad.problem(), "ghijkl", &output[6]}};
  EXPECT_EQ(axisflip_execute_many(2, items.data(), nullptr), AXISFLIP_BAD_PERMUTATION);
  EXPECT_EQ(axisflip_execute_many_host(2, items.data(), 0), AXISFLIP_BAD_PERMUTATION);
  EXPECT_TRUE(std::string(axisflip_last_error()).starts_with("item 1: "));
  EXPECT_EQ(output, "............");
  items[1].problem = good.problem();
  execute_many_host(items);
  EXPECT_EQ(output, "adbecfgjhkil");
  EXPECT_NO_THROW(execute_many({}));
}

}  // namespace
}  // namespace axisflip::test
