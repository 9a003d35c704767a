#include "formats/job/kernel_lines.hpp"

#include <cmath>

#include "base/text.hpp"
#include "formats/log_prefix.hpp"

namespace gpuvet::formats {
namespace {

/// A fault that repeats within this time is kept once. After so many faults in one file, each is kept only at its
/// latest.
constexpr double fault_repeat_seconds = 60;
constexpr std::size_t most_timed_faults = 100'000;

const Pattern oom_kill{R"([Oo]ut of memory: Kill(?:ed)? process (?P<pid>\d{1,9}) )"};

/// journalctl and syslog name the host after the time, and pdsh before it.
std::string host_of_kernel_line(std::string_view prefix, const LogPrefix& parsed) {
  if (!parsed.host.empty()) return std::string(parsed.host);
  static const Pattern pdsh{R"(^(?:\d+: )?(?P<host>[A-Za-z][\w.-]*|\d+\.[\d.]+): (?:\[|<\d|\d))"};
  return pdsh.search(prefix).text("host");
}

MachineFault fault_after(std::string_view prefix, Source source) {
  const auto parsed = parse_log_prefix(prefix);
  return {.host = host_of_kernel_line(prefix, parsed), .time = parsed.date, .source = std::move(source)};
}

}  // namespace

std::vector<std::string> kernel_line_patterns() {
  std::vector<std::string> patterns{oom_kill.expression()};
  for (const auto& rule : kernel_message_table().rows()) patterns.push_back(rule.pattern);
  return patterns;
}

bool is_system_line(std::string_view line) {
  static const Pattern system{
      R"(^(?:\S+: )?(?:<\d+>)?\[ *\d+\.\d{6}\] |^(?:\S+: )?\[\w{3} \w{3} +\d+ [\d:]{8} \d{4}\] [^\[]|^\d+,\d+,\d+,\S+;)"
      R"(|\d\d:\d\d:\d\d\S* \S+ (?:kernel|(?:slurm\w+|systemd[\w-]*|kubelet|containerd|dockerd|sshd|rsyslogd|nv-\w+)(?:\[\d+\])?): )"};
  constexpr std::size_t prefix_bytes = 120;
  return system.found_in(line.substr(0, prefix_bytes));
}

void KernelLineReader::note_host(std::string_view line, JobLog& log) {
  if (const auto prefix = prefix_of_log_line(line); prefix && is_system_line(line))
    log.kernel_hosts.insert(host_of_kernel_line(line, *prefix));
}

bool KernelLineReader::add(std::string_view line, std::int64_t line_number, JobLog& log) {
  if (const auto kill = oom_kill.search(line)) {
    auto fault = fault_after(kill.before(), {log.file, line_number});
    fault.pid = kill.integer("pid");
    log.kernel_hosts.insert(fault.host);
    if (log.faults.size() < 2 * most_timed_faults) log.faults.push_back(std::move(fault));
    return true;
  }
  const auto message = messages_.parse(line);
  if (!message) return false;
  auto fault = fault_after(message->prefix, {log.file, line_number});
  log.kernel_hosts.insert(fault.host);
  if (message->kind == KernelMessage::Kind::boot || message->kind == KernelMessage::Kind::driver_loaded) {
    for (const auto index : std::exchange(since_reload_[fault.host], {})) log.faults[index].event->before_reload = true;
  }
  if (message->kind != KernelMessage::Kind::fault) return true;
  fault.event = message->event;
  fault.pid = message->pid;
  add_fault(std::move(fault), log);
  return true;
}

void KernelLineReader::add_fault(MachineFault fault, JobLog& log) {
  const auto& event = *fault.event;
  const auto [latest, is_new] =
      latest_.try_emplace({fault.host, event.kind, event.pci, event.code, event.fatal}, log.faults.size());
  if (!is_new) {
    auto& earlier = log.faults[latest->second];
    const bool is_close = std::abs(fault.time.value_or(0) - earlier.time.value_or(0)) < fault_repeat_seconds;
    if (is_close && !earlier.event->before_reload && (fault.time || fault.pid == earlier.pid)) return;
    if (log.faults.size() >= most_timed_faults) {
      earlier = std::move(fault);
      return;
    }
    latest->second = log.faults.size();
  }
  if (log.faults.size() >= 3 * most_timed_faults) throw InputError("it is over the limit of 300,000 kernel faults");
  since_reload_[fault.host].push_back(log.faults.size());
  log.faults.push_back(std::move(fault));
}

}  // namespace gpuvet::formats
