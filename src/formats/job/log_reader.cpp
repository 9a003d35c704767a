#include "formats/job/log_reader.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/job/event_fields.hpp"
#include "formats/job/log_time.hpp"

namespace gpuvet::formats {
namespace {

constexpr std::size_t max_distinct_messages = 1'000'000;
/// A longer line is read in parts. A progress bar can redraw itself for days without a newline.
constexpr std::size_t longest_job_line = 1U << 20U, longest_wrapped_message = 4096;

/// All patterns in one set: the messages, then the facts, then those of the kernel.
const PatternSet& job_line_patterns() {
  static const PatternSet patterns([] {
    std::vector<std::string> all;
    for (const auto& message : job_messages()) all.emplace_back(message.pattern);
    for (const auto& fact : job_facts()) all.emplace_back(fact.pattern);
    std::ranges::copy(kernel_line_patterns(), std::back_inserter(all));
    return all;
  }());
  return patterns;
}

std::size_t first_kernel_row() { return job_messages().size() + job_facts().size(); }
/// The last of the facts.
std::size_t progress_row() { return first_kernel_row() - 1; }

std::string without_colours(std::string_view line) {
  std::string plain;
  for (auto escape = line.find("\x1b["); escape != std::string_view::npos; escape = line.find("\x1b[")) {
    plain += line.substr(0, escape);
    const auto final_letter = line.find_first_not_of("0123456789;?", escape + 2);
    line.remove_prefix(std::min(final_letter, line.size() - 1) + 1);
  }
  return plain.append(line);
}

}  // namespace

void JobLogReader::add(std::string_view piece) {
  for (auto end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
    if (unfinished_line_.empty()) {
      read_line(piece.substr(0, end));
    } else {
      read_line(std::exchange(unfinished_line_, {}).append(piece.substr(0, end)));
    }
    ++line_number_;
    piece.remove_prefix(end + 1);
  }
  if (unfinished_line_.append(piece).size() > longest_job_line) read_line(std::exchange(unfinished_line_, {}));
}

JobLog JobLogReader::finish() {
  read_line(std::exchange(unfinished_line_, {}));
  log_.end = latest_time();
  log_.shows_progress = progress_lines_ > 0;
  for (auto& [event, clue, is_about_host] : log_.events) {
    event.progress_after = std::min(progress_lines_ - event.progress_before, progress_limit);
    event.progress_before = std::min(event.progress_before, progress_limit);
  }
  std::ranges::stable_sort(log_.events, {}, [](const LoggedEvent& logged) { return logged.event.source.line; });
  return std::move(log_);
}

void JobLogReader::read_line(std::string_view line) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  // A progress bar returns to the start of the line, and another message may then overwrite it.
  for (auto end = line.find('\r'); end != std::string_view::npos; end = line.find('\r')) {
    read_segment(line.substr(0, end));
    line.remove_prefix(end + 1);
  }
  read_segment(line);
}

void JobLogReader::read_segment(std::string_view line) {
  while (line.ends_with(' ')) line.remove_suffix(1);
  if (++segments_ <= 2) KernelLineReader::note_host(line, log_);
  if (may_hold_time(line)) note_time(line);
  if (wrapped_message_.empty()) return recognise(line);
  recognise(std::exchange(wrapped_message_, {}).append(" ").append(split_prefixes(line).message));
  wrapped_message_.clear();
  recognise(line);
}

void JobLogReader::note_time(std::string_view line) {
  unparsed_time_.assign(line.substr(0, time_search_bytes));
  if (log_.start && awaiting_time_.empty()) return;
  const auto time = find_log_time(line);
  if (!time) return;
  if (!log_.start) log_.start = time;
  latest_time_ = time;
  for (const auto index : std::exchange(awaiting_time_, {})) log_.events[index].event.time.latest = time;
}

std::optional<double> JobLogReader::latest_time() {
  if (const auto time = find_log_time(unparsed_time_)) latest_time_ = time;
  unparsed_time_.clear();
  return latest_time_;
}

void JobLogReader::recognise(std::string_view line) {
  static const Pattern next_rank{R"(\[rank\d+\]:)"};
  const auto& patterns = job_line_patterns();
  auto rows = patterns.candidates(line);
  if (progress_wanted_ == 0) std::erase(rows, progress_row());
  if (rows.empty()) return;

  std::string plain;
  if (contains(line, "\x1b")) line = plain = without_colours(line);
  std::erase_if(rows, [&](std::size_t row) { return !patterns[row].found_in(line); });
  if (rows.empty()) return;
  if (rows.back() >= first_kernel_row() && kernel_.add(line, line_number_, log_)) return;
  std::erase_if(rows, [](std::size_t row) { return row >= first_kernel_row(); });
  // The kernel and the system's services write about every job on the host.
  if (is_system_line(line)) return;

  // Processes that share a terminal write into the middle of each other's lines.
  auto prefixed = split_prefixes(line);
  while (const auto other = next_rank.search(prefixed.message)) {
    const auto rest = line.substr(other.whole().data() - line.data());
    prefixed.message = other.before();
    recognise_part(line.substr(0, line.size() - rest.size()), rows, prefixed);
    const auto outer = prefixed.clue;
    line = rest;
    prefixed = split_prefixes(line);
    prefixed.clue.task = outer.task;
    prefixed.clue.label = outer.label;
    if (prefixed.message.size() == line.size()) break;
  }
  recognise_part(line, rows, prefixed);
}

void JobLogReader::recognise_part(std::string_view text, const std::vector<std::size_t>& rows,
                                  const PrefixedLine& line) {
  const auto& messages = job_messages();
  for (const auto row : rows) {
    const auto match = job_line_patterns()[row].search(text);
    if (!match) continue;
    if (row >= messages.size()) return read_fact(job_facts()[row - messages.size()], match, text, line);
    if (read_message(messages[row], match, text, line)) return;
  }
}

bool JobLogReader::read_message(const JobMessage& message, const Match& match, std::string_view text,
                                const PrefixedLine& line) {
  if (message.kind == JobEventKind::exception && match.whole().data() != line.message.data()) return false;
  note_clue(line, message.kind == JobEventKind::traceback);
  log_.has_agent = log_.has_agent || message.speaker == Speaker::agent;
  log_.mentions_slurm = log_.mentions_slurm || contains(text, "srun: ") || contains(text, "slurmstepd");
  if (log_.slurm_id.empty()) log_.slurm_id = match["job"];

  constexpr std::int64_t lines_to_last_error = 3;
  auto printer = line;
  auto& clue = printer.clue;
  const bool is_nccl_error = message.kind == JobEventKind::peer_lost || message.kind == JobEventKind::wrapper;
  if (is_nccl_error && clue.rank) {
    last_nccl_error_ = clue;
    last_nccl_error_line_ = line_number_;
  } else if (!clue.rank && !clue.pid && line_number_ == last_nccl_error_line_ + lines_to_last_error &&
             clue.task == last_nccl_error_.task && message.kind < JobEventKind::exception) {
    clue.rank = last_nccl_error_.rank;
  }
  for (auto& logged : events_in(message, match, text, printer)) keep(std::move(logged), text);
  return true;
}

void JobLogReader::read_fact(const JobFact& fact, const Match& match, std::string_view text, const PrefixedLine& line) {
  if (fact.kind == JobFactKind::progress) {
    ++progress_lines_;
    progress_wanted_ = std::max(progress_wanted_ - 1, 0);
    return;
  }
  if (fact.kind == JobFactKind::wrapped) wrapped_message_ = text.substr(0, longest_wrapped_message);
  note_clue(line, false);
  if (const auto process = facts_.add(fact.kind, match, line.clue, log_)) {
    keep({.event = {.kind = JobEventKind::exited,
                    .text = std::string(trim(line.message)),
                    .status = match.integer("status")},
          .clue = *process},
         text);
  }
}

void JobLogReader::note_clue(const PrefixedLine& line, bool is_traceback) {
  const auto& clue = line.clue;
  log_.clues.insert(clue);
  log_.has_agent = log_.has_agent || line.is_of_worker;
  const bool is_like_a_host = clue.label.find_first_of("0123456789") != std::string::npos;
  if (is_like_a_host && (is_traceback || clue.rank || clue.pid)) log_.host_labels.insert(clue.label);
  if (log_.clues.size() + log_.events.size() + log_.spawned.size() > max_distinct_messages)
    throw InputError("it is over the limit of a million distinct messages and processes");
}

void JobLogReader::keep(LoggedEvent logged, std::string_view text) {
  auto& event = logged.event;
  event.source = {log_.file, line_number_};
  // Until finish(), this is the running count.
  event.progress_before = progress_lines_;
  progress_wanted_ = progress_limit;
  if (!event.time.earliest) event.time.earliest = event.time.latest = find_log_time(text);
  if (!event.time.earliest) event.time.earliest = latest_time();
  log_.clues.insert(logged.clue);

  auto index = log_.events.size();
  const EventKey key{event.kind, logged.clue, event.peer + event.collective.group,
                     event.status ? event.status : event.collective.rank_in_group};
  if (const auto [known, is_new] = repeats_.try_emplace(key); !is_new) {
    index = known->second.value_or(index);
    known->second = index;
  }
  if (event.time.latest) {
    awaiting_time_.erase(index);
  } else {
    awaiting_time_.insert(index);
  }
  if (index == log_.events.size()) log_.events.emplace_back();
  log_.events[index] = std::move(logged);
}

}  // namespace gpuvet::formats
