#include "checks/compute/vector.hpp"

#include <algorithm>

#include "checks/harness/context.hpp"
#include "gpu/pattern.hpp"

namespace gpuvet::checks {
namespace {

enum class Run { trial, measurement };

/// The trial is the measurement's warm-up.
gpu::Timing time_chains(const Context& context, ChainType type, unsigned steps, gpu::View checksums, Run run) {
  const auto& stream = context.stream();
  const auto expected = gpu::upload(expected_checksums(type, steps), stream);
  const gpu::Steps round{.prepare = [&](unsigned) { gpu::poison(checksums, stream); },
                         .work = [&](gpu::Tally*) { launch_chains(type, steps, checksums, stream); },
                         .verify = [&](gpu::Tally* tally) { gpu::compare(checksums, expected, tally, stream); },
                         .output = checksums};
  return run == Run::trial ? context.measure(round, 1) : context.measure_warm(round, 5);
}

void measure_vector_type(Context& context, const char* name, ChainType type) {
  // 24 blocks on each SM are whole waves at 4, 6 or 8 resident blocks.
  const auto threads = static_cast<std::size_t>(context.cuda().multiprocessors) * 24 * vector_block_threads;
  const auto checksums = gpu::Buffer::device(threads * 8);

  // Rates differ 64-fold between types and GPU models, so a trial sizes the kernel.
  constexpr double kernel_seconds = 0.004;
  constexpr unsigned trial_steps = 4 * chain_unroll;
  const auto trial = time_chains(context, type, trial_steps, checksums, Run::trial);
  const auto steps = trial_steps * static_cast<unsigned>(std::clamp(kernel_seconds / trial.seconds, 1.0, 256.0));

  auto timing = time_chains(context, type, steps, checksums, Run::measurement);
  if (trial.tally.wrong > timing.tally.wrong) timing.tally = trial.tally;
  const double lanes = type == ChainType::fp16 ? 2 : 1;
  context.record_rate(name, 2 * lanes * chains_per_thread * steps * static_cast<double>(threads) / 1e12, timing);
}

void run_compute_vector(Context& context) {
  measure_vector_type(context, "fp64", ChainType::fp64);
  measure_vector_type(context, "fp32", ChainType::fp32);
  measure_vector_type(context, "fp16", ChainType::fp16);
  measure_vector_type(context, "int32", ChainType::int32);
}

}  // namespace

Check compute_vector() {
  // The host queues all rounds while the first one runs, so it does not matter that the host is busy.
  return {.spec = {.id = "compute.vector",
                   .summary = "Multiply-add rates of the vector units",
                   .metrics = {{"fp64", "TFLOP/s"}, {"fp32", "TFLOP/s"}, {"fp16", "TFLOP/s"}, {"int32", "TOP/s"}}},
          .run = run_compute_vector,
          .bears_a_busy_host = true};
}

}  // namespace gpuvet::checks
