#include "render/text/job_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "render/layout.hpp"
#include "render/summary.hpp"
#include "render/text/report_text.hpp"

namespace gpuvet::render {
namespace {

std::string state_word(JobState state) {
  constexpr std::array words{"UNKNOWN", "HEALTHY", "SLOW", "HUNG", "FAILED"};
  return words.at(static_cast<std::size_t>(state));
}

Tone state_tone(JobState state) {
  constexpr std::array tones{Tone::warn, Tone::good, Tone::warn, Tone::bad, Tone::bad};
  return tones.at(static_cast<std::size_t>(state));
}

std::string place_of(const TimelineRow& row) {
  if (!row.file) return "";
  return Source{*row.file, row.line.value_or(0)}.text();
}

/// Each row ends with its file and line. They go on a line of their own where the row is too long.
std::string timeline_text(const Job& job, bool colour) {
  constexpr std::size_t widest_who = 24;
  std::size_t time_width = 0, who_width = 0;
  for (const auto& row : job.timeline) {
    if (row.time) time_width = std::max(time_width, row.time->size() + 2);
    who_width = std::max(who_width, std::min(row.who.size(), widest_who));
  }
  std::string text;
  for (const auto& row : job.timeline) {
    const auto lead = printable(fmt::format("  {:{}}{:{}}  ", row.time.value_or(""), time_width, row.who, who_width));
    const auto place = printable(place_of(row));
    auto lines = wrap(lead, row.what);
    if (!place.empty()) {
      const bool fits = wrap(lead, row.what + " ." + place).find('\n') + 1 >= lines.size() + place.size();
      if (fits) {
        lines.insert(lines.size() - 1, "  " + paint(place, Tone::dim, colour));
      } else {
        lines += wrap(std::string(lead.size(), ' '), place);
      }
    }
    text += lines;
  }
  return text;
}

}  // namespace

std::string job_headline(const Job& job) {
  if (job.state == JobState::unknown || job.cause == JobCause::none)
    return fmt::format("{}: {}", state_word(job.state), job.summary);
  const auto cause = job.cause == JobCause::unknown ? "cause unknown" : name_of(job.cause);
  return fmt::format("{}: {}. {}", state_word(job.state), cause, job.summary);
}

Table timeline_table(const Job& job) {
  Table table{.title = "Timeline", .headings = {"Time", "Where", "What happened", "Source"}};
  for (const auto& row : job.timeline) table.rows.push_back({row.time.value_or(""), row.who, row.what, place_of(row)});
  return table;
}

std::string job_answer_text(const Job& job, bool colour) {
  const auto word = state_word(job.state);
  return paint(word, state_tone(job.state), colour) + wrap("", job_headline(job)).substr(word.size()) +
         timeline_text(job, colour);
}

std::string why_text(const Report& report, bool colour) {
  const auto& job = *report.job;
  auto text = job_answer_text(job, colour);
  for (const auto& finding : report.judgement.findings) {
    if (finding.needs_action()) {
      text += wrap("Do: ", finding.advice());
      if (finding.command) text += wrap_command("    ", *finding.command);
    } else {
      const auto place =
          finding.sources && !finding.sources->empty() ? " (" + finding.sources->front().text() + ")" : "";
      text += wrap(finding.title + ": ", finding.message + place);
    }
  }
  for (const auto& gap : report.judgement.unchecked)
    text += wrap("Not seen: ", fmt::format("{}: {}", gap.subject, gap.reason));
  const auto* worst = report.judgement.worst();
  auto note = job.inputs.value_or("");
  if (worst != nullptr) note += (note.empty() ? "" : "; ") + worst->code;
  return text + verdict_line({.verdict = report.judgement.verdict}, note, colour);
}

}  // namespace gpuvet::render
