#include "timing.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>

#include "check_cuda.hpp"
#include "cost_model.hpp"
#include "launch.hpp"
#include "shapes.hpp"
#include "tile_layout.hpp"

namespace axisflip::fit {
namespace {

using namespace detail;

/// Marks in the default stream, which also keep a launch from starting early.
class Laps {
 public:
  Laps() = default;
  Laps(const Laps&) = delete;
  ~Laps() {
    for (auto* mark : marks_) cudaEventDestroy(mark);
  }

  void mark() {
    check_cuda(cudaEventCreate(&marks_.emplace_back()));
    check_cuda(cudaEventRecord(marks_.back()));
  }

  double milliseconds(size_t lap) const {
    float time = 0;
    check_cuda(cudaEventSynchronize(marks_.at(lap + 1)));
    check_cuda(cudaEventElapsedTime(&time, marks_[lap], marks_[lap + 1]));
    return time;
  }

 private:
  std::vector<cudaEvent_t> marks_;
};

using Buffer = std::unique_ptr<char, decltype(&cudaFree)>;

/// Zeros can move faster than real data.
Buffer random_buffer(int64_t bytes) {
  std::vector<char> noise(16 << 20);
  std::ranges::generate(noise, std::minstd_rand(1));
  void* data = nullptr;
  check_cuda(cudaMalloc(&data, round_up(bytes, std::ssize(noise))));
  Buffer buffer(static_cast<char*>(data), cudaFree);
  for (int64_t at = 0; at < bytes; at += std::ssize(noise))
    check_cuda(cudaMemcpy(buffer.get() + at, noise.data(), noise.size(), cudaMemcpyHostToDevice));
  return buffer;
}

void time_series(Series& series, const char* input, char* output) {
  constexpr int64_t least_tile_bytes = 6 << 10;
  constexpr int64_t least_run_bytes = 80;
  constexpr size_t copies = 5;
  constexpr size_t repeats = 2;
  const auto spaces = spaces_of(series.layout);
  Schedule schedule{KernelKind::copy, spaces[0].problem.element_bytes, spaces[0].problem.bytes()};
  Laps laps;
  std::minstd_rand random(schedule.bytes);
  // The first keeps the GPU busy while the host gets ahead.
  for (size_t copy = 0; copy <= copies; ++copy) {
    launch(schedule, {}, input, output, nullptr);
    laps.mark();
  }
  schedule.kind = KernelKind::tile;
  const auto time = [&](const Candidate& candidate) {
    auto shape = shape_tile(candidate.space, candidate.input, candidate.output, candidate.store);
    if (!shape || tile_bytes(candidate.space, candidate.input, candidate.output) < least_tile_bytes) return;
    const bool has_short_run = std::min(shape->input_run_bytes, shape->output_run_bytes) < least_run_bytes;
    if (has_short_run && !series.samples.empty()) return;
    // More shapes teach the model more than more block sizes do, so each tile gets one.
    shape->threads = thread_choices[random() % thread_choices.size()];
    if (!lay_out_tile(candidate.space, *shape, current_device(), schedule.tile)) return;
    for (size_t repeat = 0; repeat < repeats; ++repeat) {
      launch(schedule, {}, input, output, nullptr);
      laps.mark();
    }
    series.samples.push_back({&candidate.space != spaces.data(), candidate.store == TileStore::patches, candidate.input,
                              candidate.output, shape->threads});
  };
  for (const auto& space : spaces)
    for_each_candidate(space, largest_tile_bytes(schedule.element_bytes), Effort::thorough, time);

  std::array<double, copies> copy_times{};
  for (size_t copy = 0; copy < copies; ++copy) copy_times[copy] = laps.milliseconds(copy);
  std::ranges::sort(copy_times);
  for (size_t lap = 0; lap < repeats * series.samples.size(); ++lap)
    series.samples[lap / repeats].cost += laps.milliseconds(copies + lap) / copy_times[copies / 2] / repeats;
}

}  // namespace

Measurements time_tiles(unsigned seed, int count) {
  Measurements measurements;
  // Several times the cache, so that memory is what is timed.
  const int64_t bytes = std::max<int64_t>(200 << 20, 4 * current_device().cache_bytes);
  const int64_t most_bytes = 4 * bytes;
  const auto input = random_buffer(most_bytes);
  const auto output = random_buffer(most_bytes);
  std::mt19937 random(seed);
  for (const size_t size : element_sizes) {
    for (int number = 0; number < count; ++number) {
      Series series{draw_shape(number, static_cast<double>(bytes) / static_cast<double>(size), random),
                    current_device()};
      series.layout.element_bytes = size;
      const int64_t drawn = make_problem(series.layout.problem()).bytes();
      if (drawn > most_bytes || drawn < bytes / 2) continue;
      time_series(series, input.get(), output.get());
      if (!series.samples.empty()) measurements.series.push_back(std::move(series));
    }
  }
  return measurements;
}

}  // namespace axisflip::fit
