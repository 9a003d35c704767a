#include <fmt/format.h>
#include <random>

#include "checks/compute/chains.hpp"
#include "checks/compute/core_census.hpp"
#include "checks/harness/context.hpp"
#include "checks/sdc/runner.hpp"
#include "gpu/pattern.hpp"
#include "os/trace.hpp"

namespace gpuvet::checks {
namespace {

constexpr unsigned sdc_rounds = 4;

std::vector<float> core_matrices() {
  constexpr std::size_t side = tensor_side;
  std::vector<float> values(3 * side * side);
  std::minstd_rand random(1);
  for (std::size_t at = 0; at < 2 * side * side; ++at) values[at] = static_cast<float>(random() % 31) - 15;
  for (std::size_t at = 0; at < side * side; ++at) {
    for (std::size_t k = 0; k < side; ++k) {
      values[2 * side * side + at] += values[at / side * side + k] * values[(side + k) * side + at % side];
    }
  }
  return values;
}

std::vector<std::uint64_t> core_checksums() {
  std::vector<std::uint64_t> all;
  for (const auto type : {ChainType::fp32, ChainType::fp64, ChainType::int32}) {
    const auto checksums = expected_checksums(type, core_steps);
    all.insert(all.end(), checksums.begin(), checksums.end());
  }
  return all;
}

void run_compute_cores(Context& context) {
  const auto& stream = context.stream();
  const int count = context.cuda().multiprocessors;
  const auto checksums = gpu::upload(core_checksums(), stream);
  const auto matrices = gpu::upload(core_matrices(), stream);
  const auto slots = gpu::Buffer::device(count * sizeof(CoreRecord));
  CoreWork work{.records = slots.as<CoreRecord>(),
                .checksums = checksums.as<std::uint64_t>(),
                .matrices = matrices.as<float>(),
                .shared_bytes = static_cast<unsigned>(context.cuda().shared_per_block_optin_bytes),
                .round = 0,
                .planted_wrong = context.plant() == Plant::wrong ? count / 2 : -1,
                .planted_slow = context.plant() == Plant::slow ? count / 2 : -1};

  std::vector<CoreRecord> records;
  for (; work.round < 8U * context.command().attempt; ++work.round) {
    gpu::poison(slots, stream);
    launch_core_test(work, count, stream);
    for (const auto& record : gpu::download<CoreRecord>(slots, stream)) {
      if (record.sm != ~0U) records.push_back(record);
    }
    context.progress();
  }

  const os::TraceSpan span("the SDC test");
  SdcRunner sdc(context);
  if (context.plant() == Plant::wrong) sdc.plant();
  for (unsigned round = 0; round < sdc_rounds; ++round) sdc.run_round();
  sdc.repeat_faults();

  auto census = take_census(records);
  auto wrong = sdc.votes().wrong_sms();
  wrong.insert(census.wrong.begin(), census.wrong.end());
  context.record_count("tested", census.tested);
  context
      .record("wrong", static_cast<double>(wrong.size()),
              {static_cast<std::uint64_t>(sdc.votes().results()), wrong.size(), {}})
      .note = fmt::format("{} families of instructions, from seed {}", sdc.votes().families(),
                          context.command().request.seed.value_or(0));
  context.record_count("slow", census.slow);
  context.result().defects = sdc.votes().defects("wrong");
  std::ranges::move(census.defects, std::back_inserter(context.result().defects));
  context.result().series.push_back(std::move(census.time));
}

}  // namespace

Check compute_cores() {
  return {.spec = {.id = "compute.cores",
                   .summary = "Every family of instructions on every SM, compared bit for bit",
                   .metrics = {{"tested", "count", Better::neither},
                               {"wrong", "count", Better::neither},
                               {"slow", "count", Better::neither}}},
          .run = run_compute_cores,
          .bears_a_busy_host = true};
}

}  // namespace gpuvet::checks
