#include "watch/process_meter.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "inventory/host/limits.hpp"
#include "watch/process_identity.hpp"

namespace gpuvet::watch {
namespace {

constexpr std::size_t most_children = 128;
// A process that was first seen a moment ago has no rates yet: the kernel counts CPU time in ticks of 10 ms.
constexpr double shortest_rate_seconds = 0.05;

/// The number that follows `key`, divided by `unit`.
std::optional<double> number_after(const std::string& text, std::string_view key, double unit = 1) {
  const auto place = text.find(key);
  if (place == std::string::npos) return std::nullopt;
  const auto number = inventory::parse_count(text.substr(place + key.size(), 32));
  if (!number.known()) return std::nullopt;
  return static_cast<double>(*number) / unit;
}

const std::string& shared_text(SharedFiles& files, const inventory::Path& file) {
  const auto [entry, is_new] = files.try_emplace(file);
  if (is_new && !file.empty()) entry->second = inventory::read_bytes(file).value_or("");
  return entry->second;
}

/// The file of the innermost cgroup that has one. A container's own cgroup is often mounted as the root.
inventory::Path innermost_file(const std::vector<inventory::Path>& groups, const char* name) {
  inventory::Path innermost;
  for (const auto& group : groups) {
    const auto file = group / name;
    if (file.native().size() > innermost.native().size() && inventory::present(file)) innermost = file;
  }
  return innermost;
}

/// Only a cgroup with a quota counts periods. Of several, the one that has run out most often is the tightest.
inventory::Path tightest_quota_file(const std::vector<inventory::Path>& groups, SharedFiles& files) {
  inventory::Path tightest;
  double most = -1;
  for (const auto& group : groups) {
    const auto statistics = group / "cpu.stat";
    const auto& text = shared_text(files, statistics);
    const double exhausted = number_after(text, "nr_throttled ").value_or(0);
    if (number_after(text, "nr_periods ").value_or(0) == 0 || exhausted <= most) continue;
    most = exhausted;
    tightest = group / "cpu.stat";
  }
  return tightest;
}

std::optional<double> rate_of(std::optional<double> before, std::optional<double> after, double interval) {
  if (!before || !after || *after < *before || interval <= 0) return std::nullopt;
  return (*after - *before) / interval;
}

}  // namespace

ProcessMeter::ProcessMeter(const inventory::Path& root, std::int64_t pid, SharedFiles& files) : root_(root), pid_(pid) {
  const auto groups = inventory::control_groups(root, "cpu", std::to_string(pid));
  quota_file_ = tightest_quota_file(groups, files);
  io_pressure_file_ = innermost_file(groups, "io.pressure");
  memory_pressure_file_ = innermost_file(groups, "memory.pressure");
  ProcessSample unused;
  last_ = read_totals(files, unused);
}

ProcessMeter::Totals ProcessMeter::read_totals(SharedFiles& files, ProcessSample& sample) const {
  const auto folder = process_folder(root_, pid_);
  Totals totals;
  if (const auto stat = read_process_stat(folder)) {
    totals.cpu = stat->cpu_seconds;
    sample.stopped = stat->state == 'T' || stat->state == 't';
    sample.blocked = stat->state == 'D';
    // Nanoseconds on a CPU, and nanoseconds on a run queue, of the main thread.
    const auto schedule = inventory::read_bytes(folder / "schedstat").value_or("");
    totals.main_running = number_after(schedule, "", 1e9);
    totals.main_queued = number_after(schedule, " ", 1e9);
    // This counts writes to any file system, and leaves out what NCCL sends over sockets.
    totals.written_mib = number_after(inventory::read_bytes(folder / "io").value_or(""), "wchar: ", 0x1p20);
    read_children(totals, sample);
  }
  totals.periods = number_after(shared_text(files, quota_file_), "nr_periods ");
  totals.exhausted_periods = number_after(shared_text(files, quota_file_), "nr_throttled ");
  // The first line is for the time in which at least one task waited, in microseconds.
  totals.io_stalled = number_after(shared_text(files, io_pressure_file_), "total=", 1e6);
  totals.memory_stalled = number_after(shared_text(files, memory_pressure_file_), "total=", 1e6);
  return totals;
}

void ProcessMeter::read_children(Totals& totals, ProcessSample& sample) const {
  const auto list = inventory::read_bytes(process_folder(root_, pid_) / "task" / std::to_string(pid_) / "children");
  if (!list.known()) return;
  double blocked = 0;
  for (const auto& word : split(*list, ' ')) {
    const auto child = inventory::parse_count(word).value_or(0);
    const auto stat = read_process_stat(process_folder(root_, child));
    if (!stat) continue;
    totals.children[child] = stat->cpu_seconds;
    if (stat->state == 'D') ++blocked;
    if (totals.children.size() == most_children) break;
  }
  sample.children = totals.children.size();
  sample.children_blocked = blocked;
}

ProcessSample ProcessMeter::read(SharedFiles& files) {
  ProcessSample sample{.pid = pid_};
  const auto before = std::exchange(last_, read_totals(files, sample));
  const double seconds = std::exchange(since_last_, {}).seconds();
  if (seconds < shortest_rate_seconds) return sample;
  sample.cpus = rate_of(before.cpu, last_.cpu, seconds);
  sample.main_running = rate_of(before.main_running, last_.main_running, seconds);
  sample.main_queued = rate_of(before.main_queued, last_.main_queued, seconds);
  sample.written_mib_per_s = rate_of(before.written_mib, last_.written_mib, seconds);
  sample.io_pressure = rate_of(before.io_stalled, last_.io_stalled, seconds);
  sample.memory_pressure = rate_of(before.memory_stalled, last_.memory_stalled, seconds);
  sample.quota_exhausted = rate_of(before.exhausted_periods, last_.exhausted_periods,
                                   last_.periods.value_or(0) - before.periods.value_or(0));
  if (sample.children) {
    double busy = 0;
    for (const auto& [child, cpu_seconds] : last_.children) {
      const auto earlier = before.children.find(child);
      busy += cpu_seconds;
      if (earlier != before.children.end()) busy -= earlier->second;
    }
    sample.child_cpus = std::max(0.0, busy / seconds);
  }
  return sample;
}

}  // namespace gpuvet::watch
