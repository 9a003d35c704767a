#include "model/watch.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

namespace gpuvet {
namespace {

/// Three decimals are more than any source resolves, and keep the report small.
double to_thousandths(double value) { return std::round(value * 1000) / 1000; }

/// Makes each measurement of `into` the weighted mean of both records. `weight` is the share of `other`.
template <class Sample>
void blend_measurements(Sample& into, const Sample& other, double weight) {
  const auto blend = [&]<class Member>(Member& own, const Member& theirs) {
    if constexpr (std::is_same_v<Member, std::optional<double>>) {
      if (theirs) own = to_thousandths(std::lerp(own.value_or(*theirs), *theirs, weight));
    }
  };
  std::apply(
      [&](auto&... own) { std::apply([&](const auto&... theirs) { (blend(own, theirs), ...); }, other.fields()); },
      into.fields());
}

void blend_gpu(GpuSample& into, const GpuSample& other, double weight) {
  blend_measurements(into, other, weight);
  for (auto& [reason, share] : into.throttling) share *= 1 - weight;
  for (const auto& [reason, share] : other.throttling) into.throttling[reason] += share * weight;
  for (auto& [reason, share] : into.throttling) share = to_thousandths(share);
  if (into.pids.empty()) into.pids = other.pids;
}

/// Extends `later` back over `earlier`. It keeps its own processes and RAS answers, so that it does not grow.
void absorb_earlier(WatchSample& later, const WatchSample& earlier) {
  const double seconds = later.seconds + earlier.seconds;
  const double weight = earlier.seconds / seconds;
  later.seconds = to_thousandths(seconds);
  for (std::size_t place = 0; place < std::min(later.gpus.size(), earlier.gpus.size()); ++place)
    blend_gpu(later.gpus[place], earlier.gpus[place], weight);
  for (auto& process : later.processes) {
    const auto same = std::ranges::find(earlier.processes, process.pid, &ProcessSample::pid);
    if (same != earlier.processes.end()) blend_measurements(process, *same, weight);
  }
  if (later.ras.empty()) later.ras = earlier.ras;
}

/// Merges the two old neighbours that are shortest together, which keeps the old samples about equally long.
void merge_shortest_pair(std::vector<WatchSample>& samples) {
  const auto length = [&](std::size_t first) { return samples[first].seconds + samples[first + 1].seconds; };
  std::size_t shortest = 0;
  for (std::size_t first = 1; first + 1 < samples.size() - Recording::unmerged_samples; ++first) {
    if (length(first) < length(shortest)) shortest = first;
  }
  absorb_earlier(samples[shortest + 1], samples[shortest]);
  samples.erase(samples.begin() + static_cast<std::ptrdiff_t>(shortest));
}

/// Drops the oldest process that is no longer in the latest sample.
void forget_one_process(Recording& recording) {
  const auto& latest = recording.samples.back().processes;
  auto ended = std::ranges::find_if(recording.processes, [&](const WatchedProcess& process) {
    return std::ranges::count(latest, process.pid, &ProcessSample::pid) == 0;
  });
  if (ended == recording.processes.end()) ended = recording.processes.begin();
  recording.processes.erase(ended);
}

}  // namespace

void Recording::add(WatchUpdate update, double at) {
  for (auto& process : update.processes) {
    std::erase_if(processes, [&](const WatchedProcess& old) { return old.pid == process.pid; });
    processes.push_back(std::move(process));
  }
  for (auto event : update.xids) {
    event.at = to_thousandths(at);
    const auto same =
        std::ranges::find_if(xids, [&](const XidEvent& old) { return old.gpu == event.gpu && old.code == event.code; });
    if (same == xids.end()) {
      xids.push_back(event);
    } else {
      same->count += event.count;
    }
  }
  for (auto& source : update.unread) {
    const auto same = [&](const Unchecked& old) { return old.subject == source.subject && old.gpus == source.gpus; };
    if (std::ranges::none_of(unread, same)) unread.push_back(std::move(source));
  }

  auto& sample = update.sample;
  if (sample.seconds <= 0) return;
  // Blending a sample with itself rounds it.
  for (auto& gpu : sample.gpus) blend_gpu(gpu, GpuSample(gpu), 0);
  for (auto& process : sample.processes) blend_measurements(process, process, 0);
  sample.at = to_thousandths(at);
  sample.seconds = std::max(0.001, to_thousandths(sample.seconds));
  samples.push_back(std::move(sample));
  if (samples.size() > most_samples) merge_shortest_pair(samples);
  while (processes.size() > most_processes) forget_one_process(*this);
}

const WatchedProcess* Recording::find_process(std::int64_t pid) const {
  const auto found = std::ranges::find(processes, pid, &WatchedProcess::pid);
  return found == processes.end() ? nullptr : &*found;
}

}  // namespace gpuvet
