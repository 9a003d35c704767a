#include <random>

#include "checks/compute/chains.hpp"
#include "checks/compute/core_census.hpp"
#include "checks/harness/context.hpp"
#include "gpu/pattern.hpp"

namespace gpuvet::checks {
namespace {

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
      if (record.multiprocessor != ~0U) records.push_back(record);
    }
    context.progress();
  }

  auto census = take_census(records);
  context.record_count("tested", census.tested);
  context.record("wrong", census.wrong,
                 {static_cast<unsigned>(census.tested), static_cast<unsigned>(census.wrong), {}});
  context.record_count("slow", census.slow);
  context.result().defects = std::move(census.defects);
  context.result().series.push_back(std::move(census.time));
}

}  // namespace

Check compute_cores() {
  return {{.id = "compute.cores",
           .summary = "The same FP32, FP64, integer, shared-memory and tensor work on every multiprocessor",
           .metrics = {{"tested", "count", Better::neither},
                       {"wrong", "count", Better::neither},
                       {"slow", "count", Better::neither}}},
          run_compute_cores};
}

}  // namespace gpuvet::checks
