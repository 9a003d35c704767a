// Makes each watched GPU's result: its metrics over the whole watch, and the timeline of its three shares.
#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "verdict/rules/job/watch/clock_loss.hpp"
#include "verdict/rules/job/watch/diagnosis.hpp"

namespace gpuvet::verdict::watching {
namespace {

double to_tenths(double value) { return std::round(10 * value) / 10; }

void add_metric(const char* name, std::optional<double> value, const char* unit, Result& result) {
  if (value)
    result.metrics.push_back({.name = name, .value = to_tenths(*value), .unit = unit, .better = Better::neither});
}

void add_timeline(const WatchedGpu& gpu, const TimeSplit& split, const Samples& samples, Result& result) {
  Series computing{.name = "computing", .unit = "%", .x_name = "seconds"};
  Series waiting{.name = "waiting", .unit = "%", .x_name = "seconds"};
  for (const auto* sample : samples) {
    const auto shares = split.of(gpu, {sample});
    if (!shares) continue;
    computing.x.push_back(sample->at);
    computing.y.push_back(to_tenths(shares->computing));
    waiting.y.push_back(to_tenths(shares->waiting));
  }
  waiting.x = computing.x;
  result.series = {std::move(computing), std::move(waiting)};
}

}  // namespace

std::vector<Result> watch_results(const Report& report, const std::vector<WatchedJob>& jobs) {
  const auto samples = all_samples(*report.watch);
  std::vector<Result> results;
  for (const auto& gpu : watched_gpus(report)) {
    auto& result =
        results.emplace_back(Result{.check = watch_check, .gpus = {gpu.facts->id()}, .seconds = seconds_of(samples)});
    const WatchedJob* longest = nullptr;
    for (const auto& job : jobs) {
      if (std::ranges::count(job.gpus, gpu.place, &WatchedGpu::place) == 0) continue;
      if (longest == nullptr || seconds_of(job.samples) > seconds_of(longest->samples)) longest = &job;
    }
    const auto split = longest == nullptr ? TimeSplit() : TimeSplit(*longest);
    const auto shares = split.of(gpu, samples);
    if (!shares) {
      result.status = Status::skipped;
      result.reason = "its activity was not sampled";
      continue;
    }
    const auto loss = longest == nullptr ? ClockLoss{} : clock_loss(*longest, split, gpu);
    add_metric("computing", shares->computing, "%", result);
    add_metric("waiting", shares->waiting, "%", result);
    add_metric("idle", shares->idle, "%", result);
    add_metric("throttled", loss.percent(), "%", result);
    add_metric("sm_clock", loss.mhz > 0 ? loss.mhz : gpu.mean(samples, &GpuSample::clock_mhz), "MHz", result);
    add_metric("power", gpu.mean(samples, &GpuSample::power_w), "W", result);
    add_metric("temperature", gpu.mean(samples, &GpuSample::temperature_c), "C", result);
    add_timeline(gpu, split, samples, result);
    if (const auto ranks = ranks_of(gpu.processes); !ranks.empty()) result.conditions["ranks"] = ranges(ranks);
    result.conditions["source"] = gpu.mean(samples, &GpuSample::sm) ? "GPM" : "utilisation and power";
  }
  return results;
}

}  // namespace gpuvet::verdict::watching
