#include "formats/kernel_log.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"
#include "formats/log_prefix.hpp"
#include "hardware/xids.hpp"

namespace gpuvet::formats {
namespace {

constexpr std::size_t max_programs = 8, max_tpcs = 128;
// Far more than the devices of any machine, times their kinds of error.
constexpr std::size_t max_kernel_events = 4096;

bool is_of_the_gpu_driver(const KernelEvent& event) { return event.kind <= KernelEventKind::pcie_error; }

}  // namespace

void add_victims(KernelEvent& kept, const KernelEvent& more) {
  for (const auto& name : more.programs) {
    if (kept.programs.size() < max_programs && !contains(kept.programs, name)) kept.programs.push_back(name);
  }
  if (!more.tpcs) return;
  if (!kept.tpcs) kept.tpcs.emplace();
  for (const auto& [tpc, count] : *more.tpcs) {
    if (kept.tpcs->size() < max_tpcs || kept.tpcs->contains(tpc)) (*kept.tpcs)[tpc] += count;
  }
}

void KernelLog::mark_reboot() {
  for (auto& event : events_) event.before_reload = true;
}

void KernelLog::add(const KernelMessage& message, const When& when) {
  using Kind = KernelMessage::Kind;
  if (message.kind == Kind::boot) mark_reboot();
  if (message.kind == Kind::mounted) {
    for (auto& event : events_) event.before_reload |= event.part == message.event.part;
  }
  if (message.kind == Kind::driver_loaded) {
    for (std::size_t place = 0; place < events_.size(); ++place) {
      auto& event = events_[place];
      const bool still_holds =
          of_this_load_.contains(place) && event.age_seconds - when.age_seconds <= same_fault_seconds;
      event.before_reload |= is_of_the_gpu_driver(event) && !still_holds;
    }
    of_this_load_.clear();
  }
  if (message.kind != Kind::fault) return;

  auto event = message.event;
  if (message.harmless_at_boot && when.at_boot) event.fatal = false;
  add_event(event, when, message.is_echo, message.at_probe);
  // A flood of such lines can push their cause out of the kernel's buffer.
  if (message.earlier_xid) {
    event.code = *message.earlier_xid;
    // An NVLink error that made the driver end a program was a fatal one.
    event.fatal = xid_meaning(event.code, true).kind != xid_meaning(event.code, false).kind;
    event.programs.clear();
    add_event(event, when, true, false);
  }
}

void KernelLog::add_event(KernelEvent event, const When& when, bool is_echo, bool at_probe) {
  auto known = std::ranges::find_if(events_, [&](const KernelEvent& other) { return other.same_source(event); });
  if (known == events_.end()) {
    if (events_.size() == max_kernel_events) return;
    known = events_.emplace(known);
  } else if (is_echo && !known->before_reload && known->age_seconds - when.age_seconds <= 2 * same_fault_seconds) {
    return;
  }
  if (at_probe) of_this_load_.insert(known - events_.begin());
  const auto errors = is_echo ? 1 : event.count;
  add_victims(*known, event);
  event.programs = std::move(known->programs);
  event.tpcs = std::move(known->tpcs);
  event.age_seconds = when.age_seconds;
  event.time = when.text;
  event.count = known->count + errors;
  event.recent_count = known->recent_count + (when.age_seconds <= recent_seconds ? errors : 0);
  *known = std::move(event);
}

std::vector<KernelEvent> parse_kernel_log(std::string_view records, double uptime_seconds) {
  KernelLog log;
  KernelMessages messages;
  for (const auto& line : split(records, '\n')) {
    const auto message = messages.parse(line);
    if (!message) continue;
    const auto record = parse_kmsg_record(message->prefix);
    // Here nothing stands before the driver's own words. Anything else, such as an audit record, only quotes them.
    if (!record || (!record->message.empty() && message->event.kind < KernelEventKind::pcie_error)) continue;
    const double age = std::clamp(uptime_seconds - record->since_boot, 0.0, 1e9);
    log.add(*message, {age, time_now(-age), record->since_boot < 60});
  }
  return log.events();
}

std::string gpu_log_lines(std::string_view records) {
  std::string lines;
  KernelMessages messages;
  for (const auto& line : split(records, '\n')) {
    const auto message = messages.parse(line);
    const bool is_a_fault = message && message->kind == KernelMessage::Kind::fault;
    if (!is_a_fault && !contains(line, "NVRM") && !contains(line, "nvidia")) continue;
    if (const auto record = parse_kmsg_record(line))
      lines += fmt::format("[{:12.6f}] {}\n", record->since_boot, record->message);
  }
  return lines;
}

}  // namespace gpuvet::formats
