#include <gtest/gtest.h>

#include <set>

#include "affine_trial.hpp"
#include "emulation.hpp"
#include "fenced.hpp"
#include "host_targets.hpp"
#include "on_gpu.hpp"
#include "quantize/affine_operation.hpp"

namespace axisflip::test {
namespace {

/// Runs a trial part by part. Every seventh is split as if it were huge.
template <class Buffer, class Use>
bool passes_in_parts(unsigned seed, int64_t most_elements, Use use) {
  const AffineTrial trial(seed, most_elements);
  return trial.passes<Buffer>([&](const auto& options, const auto& terms, const char* input, char* output) {
    detail::for_each_affine_part(trial.layout.problem(), options, terms, input, output, use,
                                 seed % 7 == 0 ? most_elements / 8 : INT32_MAX);
  });
}

detail::Schedule plan_part(unsigned seed, const detail::AffinePart& part) {
  if (takes_words(part)) return plan_by(detail::route_of(seed), part.problem, part.scaling, part.tensors);
  return plan_single_elements(part, {});
}

/// What launch_affine does on a GPU.
template <class Operation>
void emulate_affine(const detail::Schedule& schedule, const Operation& operation, detail::Tensors tensors) {
  if constexpr (Operation::has_words) {
    emulate_with(schedule, operation, tensors);
  } else {
    const auto& direct = schedule.direct;
    ASSERT_EQ(direct.kind, detail::Direct::elements);
    const detail::Gather<1, Operation> kernel(direct, tensors.input, tensors.output);
    for (uint32_t block = 0; block < direct.walk.blocks; ++block) {
      for (uint32_t thread = 0; thread < direct.walk.threads; ++thread) kernel.run(block, thread, operation);
    }
  }
}

TEST(Affine, EmulatedKernelsMatchTheDefinition) {
  int tiled = 0;
  int common = 0;
  std::set<detail::Direct> kinds;
  for (unsigned seed = 0; seed < 1200; ++seed) {
    ASSERT_TRUE(passes_in_parts<FencedAsPlaced>(seed, seed % 4 == 0 ? 200 : 8000,
                                                [&](const detail::AffinePart& part) {
                                                  const auto schedule = plan_part(seed, part);
                                                  if (schedule.kind == detail::KernelKind::tile) ++tiled;
                                                  if (with_common_affine(part, [](const auto&) {})) ++common;
                                                  if (schedule.kind == detail::KernelKind::direct)
                                                    kinds.insert(schedule.direct.kind);
                                                  with_affine_operation(part, [&](const auto& operation) {
                                                    emulate_affine(schedule, operation, part.tensors);
                                                  });
                                                }))
        << "seed " << seed;
  }
  EXPECT_GT(tiled, 20);
  EXPECT_GT(common, 100);
  EXPECT_EQ(kinds.size(), 5U);
}

TEST(Affine, CpuMatchesTheDefinition) {
  const auto targets = detail::host_targets();
  for (unsigned seed = 0; seed < 800; ++seed) {
    detail::host::Options options{.threads = static_cast<int>(1 + seed % 2),
                                  .kernels = targets[seed / 2 % targets.size()],
                                  .bytes_worth_a_thread = 1};
    if (seed % 5 == 0) options.large_bytes = 0;
    ASSERT_TRUE(passes_in_parts<FencedAsPlaced>(seed, seed % 4 == 0 ? 200 : 8000,
                                                [&](const detail::AffinePart& part) { affine_on_host(part, options); }))
        << "seed " << seed;
  }
}

TEST_F(Gpu, AffineMatchesTheDefinition) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    ASSERT_TRUE(passes_in_parts<OnGpu>(
        seed, seed % 100 == 1 ? 500'000 : 10'000,
        [&](const detail::AffinePart& part) { launch_affine(plan_part(seed, part), part, nullptr); }))
        << "seed " << seed;
  }
}

TEST(Affine, AnArrayMayAlternateAlongManyAxes) {
  constexpr int rank = 19;
  Layout layout{std::vector<int64_t>(rank, 2), std::vector<int>(rank), AXISFLIP_F32};
  std::iota(layout.axes.begin(), layout.axes.end(), 0);
  std::vector<int64_t> shape(rank);
  for (int axis = 0; axis < rank; ++axis) shape[axis] = 2 - axis % 2;
  std::vector<float> alpha(1024);
  std::iota(alpha.begin(), alpha.end(), 0);
  const std::vector<float> input(1 << rank, 1);
  std::vector<float> output(input.size());
  affine_host(layout, {}, {.alpha = {alpha.data(), AXISFLIP_F32, rank, shape.data()}}, input.data(), output.data());
  for (size_t place = 0; place < output.size(); ++place) {
    size_t even_bits = 0;
    for (int bit = 0; bit < rank; bit += 2) even_bits |= (place >> bit & 1U) << bit / 2;
    ASSERT_EQ(output[place], alpha[even_bits]) << place;
  }
}

TEST(Affine, NegativeZeroSurvivesWithoutABias) {
  const float input = 0;
  const float alpha = -2;
  float output = 1;
  affine_host({{}, {}, AXISFLIP_F32}, {}, {.alpha = {&alpha, AXISFLIP_F32}}, &input, &output);
  EXPECT_EQ(std::bit_cast<uint32_t>(output), 0x80000000U);
}

TEST(Affine, BadCallsAreRefusedBeforeAnyWrite) {
  std::vector<float> memory(32, 1);
  const std::array<int64_t, 3> shape{1, 2, 3};
  const auto expect = [&](int status, const char* words, const axisflip_terms& terms, axisflip_type type = AXISFLIP_F32,
                          const axisflip_options& options = {}) {
    const Layout layout{{2, 3}, {1, 0}, type, 4};
    const auto problem = layout.problem();
    EXPECT_EQ(axisflip_affine(&problem, &options, &terms, memory.data(), &memory[8], nullptr), status) << words;
    EXPECT_EQ(axisflip_affine_host(&problem, &options, &terms, memory.data(), &memory[8], 0), status) << words;
    EXPECT_NE(std::string(axisflip_last_error()).find(words), std::string::npos) << axisflip_last_error();
    EXPECT_EQ(memory, std::vector<float>(32, 1));
  };
  const float* apart = &memory[16];
  expect(AXISFLIP_BAD_ARGUMENT, "alpha has the shape (3), which does not broadcast to the output's shape (3, 2)",
         {.alpha = {apart, AXISFLIP_F32, 1, &shape[2]}});
  expect(AXISFLIP_BAD_ARGUMENT, "bias has the shape (1, 2, 3)", {.bias = {apart, AXISFLIP_F32, 3, shape.data()}});
  expect(AXISFLIP_BAD_ARGUMENT, "rank", {.bias = {apart, AXISFLIP_F32, -1}});
  expect(AXISFLIP_NULL_POINTER, "shape is null", {.bias = {apart, AXISFLIP_F32, 1}});
  expect(AXISFLIP_BAD_ARGUMENT, "numeric type", {.alpha = {apart}});
  expect(AXISFLIP_BAD_ARGUMENT, "must be real", {.alpha = {apart, AXISFLIP_C64}});
  expect(AXISFLIP_BAD_ARGUMENT, "must be real", {.scalar_bias = {0, 1}});
  expect(AXISFLIP_BAD_ARGUMENT, "aligned to 8", {.alpha = {apart + 1, AXISFLIP_F64}});
  expect(AXISFLIP_OVERLAP, "bias and the output overlap", {.bias = {&memory[7], AXISFLIP_F32, 1, &shape[1]}});
  expect(AXISFLIP_BAD_ARGUMENT, "floating or complex", {.scalar_bias = {1}}, AXISFLIP_I32);
  expect(AXISFLIP_BAD_ARGUMENT, "floating or complex", {.scalar_bias = {1}}, AXISFLIP_BITS);
  expect(AXISFLIP_BAD_ARGUMENT, "not both", {.alpha = {apart, AXISFLIP_F32}}, AXISFLIP_F32,
         {.scale = apart, .scale_type = AXISFLIP_F32});
}

}  // namespace
}  // namespace axisflip::test
