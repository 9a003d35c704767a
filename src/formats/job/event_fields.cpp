#include "formats/job/event_fields.hpp"

#include <algorithm>
#include <csignal>
#include <map>

#include "base/text.hpp"
#include "formats/job/log_facts.hpp"
#include "formats/job/log_time.hpp"
#include "formats/job/rank_list.hpp"

namespace gpuvet::formats {
namespace {

constexpr std::size_t longest_quote = 200;

/// An exit status, or minus a signal's number. A shell reports a signal as 128 plus its number.
std::optional<int> exit_status_in(const Match& match) {
  static const std::map<std::string_view, int> signals{
      {"Killed", SIGKILL},     {"SIGKILL", SIGKILL}, {"Segmentation fault", SIGSEGV},
      {"SIGSEGV", SIGSEGV},    {"Aborted", SIGABRT}, {"SIGABRT", SIGABRT},
      {"Bus error", SIGBUS},   {"SIGBUS", SIGBUS},   {"Illegal instruction", SIGILL},
      {"SIGILL", SIGILL},      {"SIGFPE", SIGFPE},   {"Floating point exception", SIGFPE},
      {"Terminated", SIGTERM}, {"SIGTERM", SIGTERM}, {"Interrupt", SIGINT},
      {"SIGINT", SIGINT},      {"Hangup", SIGHUP},   {"Broken pipe", SIGPIPE}};
  constexpr int shell_offset = 128, last_signal = 31, last_status = 255;
  if (const auto signal = signals.find(match["how"]); signal != signals.end()) return -signal->second;
  if (const auto signal = match.integer("signal"); signal && signal <= last_signal) return -static_cast<int>(*signal);
  const auto status = match.integer("status");
  if (!status || *status < -last_status || *status > last_status) return std::nullopt;
  const bool is_signal = *status > shell_offset && *status <= shell_offset + last_signal;
  return static_cast<int>(is_signal ? shell_offset - *status : *status);
}

CollectiveStatus collective_in(const Match& match, std::string_view text) {
  static const Pattern group{R"(\[(?:PG (?:ID \d+ PG GUID )?(?P<group>\w+) ?(?:\([^)]*\))? ?)?Rank (?P<rank>\d+)\])"};
  static const Pattern work{
      R"(WorkNCCL\((?:SeqNum=(?P<sequence>\d+), )?OpType=(?P<operation>\w+)(?:, NumelIn=(?P<elements>\d+))?)"};
  CollectiveStatus status{.last_enqueued = match.integer("enqueued"), .last_completed = match.integer("completed")};
  const auto place = group.search(text);
  status.group = place["group"];
  status.rank_in_group = rank_in(place, "rank");
  const auto failed = work.search(text);
  status.sequence = failed.integer("sequence");
  status.operation = failed["operation"];
  status.elements = failed.integer("elements");
  return status;
}

/// The scheduler's lines about the whole job carry the label of its first task, which means nothing.
bool is_about_whole_job(JobEventKind kind) {
  using enum JobEventKind;
  return kind == time_limit || kind == preempted || kind == cancelled || kind == node_failure || kind == daemon_lost;
}

ProcessClue subject_of_line(const JobMessage& message, const Match& match, ProcessClue clue) {
  if (is_about_whole_job(message.kind) || match.has("ranks")) clue = {};
  if (message.speaker == Speaker::agent || match.has("pid") || match.has("task") || match.has("tasks"))
    clue = {.task = clue.task, .host = clue.host, .label = clue.label};
  if (match.has("rank")) clue.rank = rank_in(match, "rank");
  if (match.has("task")) clue.task = rank_in(match, "task");
  if (match.has("local")) clue.local_rank = rank_in(match, "local");
  if (match.has("pid")) clue.pid = match.integer("pid");
  if (match.has("host")) clue.host = match["host"];
  return clue;
}

}  // namespace

std::vector<LoggedEvent> events_in(const JobMessage& message, const Match& match, std::string_view text,
                                   const PrefixedLine& line) {
  LoggedEvent logged{.clue = subject_of_line(message, match, line.clue),
                     .is_about_host = message.speaker == Speaker::node};
  auto& event = logged.event;
  event.kind = message.kind;
  // Show the message from its start, unless that would leave out the part that matched.
  auto shown = line.message;
  if (match.whole().data() > shown.data() + std::min(shown.size(), longest_quote / 3)) {
    constexpr std::string_view cuda_error = "CUDA error: ";
    shown = text.substr(match.before().size() - (match.before().ends_with(cuda_error) ? cuda_error.size() : 0));
  }
  event.text = shown;
  if (shown.size() > longest_quote)
    event.text = std::string(shown.substr(0, std::min(shown.rfind(' ', longest_quote), longest_quote))) + " ...";
  event.name = match["name"].substr(0, longest_quote);
  event.peer = match["peer"].substr(0, longest_quote);
  event.status = exit_status_in(match);
  event.is_uncaught = line.is_uncaught;
  event.waited_seconds = match.number("seconds").value_or(match.number("milliseconds").value_or(0) / 1000);
  event.time.earliest = event.time.latest = find_log_time(match["time"]);
  if (contains(text, "Rank ") || message.kind == JobEventKind::collective_status)
    event.collective = collective_in(match, text);
  // In the group of all ranks, a rank's number is the global one.
  if (!logged.clue.rank && event.collective.group == "0") logged.clue.rank = event.collective.rank_in_group;

  if (!match.has("tasks") && !match.has("ranks")) return {logged};
  std::vector<LoggedEvent> events;
  for (const int task : parse_ranges(match["tasks"]).value_or(std::vector<int>{}))
    events.emplace_back(logged).clue.task = task;
  for (const int rank : parse_rank_list(match["ranks"])) events.emplace_back(logged).clue.rank = rank;
  if (events.empty()) events.push_back(logged);
  return events;
}

}  // namespace gpuvet::formats
