#include "render/text/report_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "render/abridge.hpp"
#include "render/answer.hpp"
#include "render/layout.hpp"
#include "render/summary.hpp"
#include "render/text/figure_table.hpp"

namespace gpuvet::render {
namespace {

// A terminal of the usual size.
constexpr std::ptrdiff_t screen_lines = 24;

/// Whether the table gives the source of its floors as a letter.
bool has_letters(const Report& report) {
  const auto has_floor = [](const Result& result) {
    return std::ranges::any_of(result.metrics, [](const Metric& metric) { return metric.expected.has_value(); });
  };
  return std::ranges::count_if(report.node.gpus, &Gpu::selected) > most_gpus_with_words &&
         std::ranges::any_of(report.results, has_floor);
}

std::string verdict_line(const Report& report, bool colour) {
  if (report.dumped_gpus)
    return fmt::format("Verdict  {}{} (from other tools' output)\n", verdict_word(report.verdict, colour),
                       printable(not_seen_words(report.unchecked)));
  return fmt::format("Verdict  {}{}{} ({}, {:.1f} s)\n", verdict_word(report.verdict, colour),
                     report.request.plant == Plant::none ? "" : " in a drill",
                     printable(not_seen_words(report.unchecked)),
                     report.replay ? fmt::format("{} runs", report.replay->runs.size())
                                   : fmt::format("{} level", name_of(report.request.level)),
                     report.seconds);
}

}  // namespace

std::string verdict_word(Verdict verdict, bool colour) {
  constexpr std::array words{"PASS", "WARN", "INCOMPLETE", "FAIL"};
  constexpr std::array tones{Tone::good, Tone::warn, Tone::warn, Tone::bad};
  const auto index = static_cast<std::size_t>(verdict);
  return paint(words.at(index), tones.at(index), colour);
}

std::string lines_text(const std::vector<Line>& lines) {
  std::string text;
  for (const auto& line : lines) text += wrap(fmt::format("{:9}", line.lead), line.text);
  return text;
}

std::string with_answer(const Report& report, const std::string& text) {
  if (std::ranges::count(text, '\n') <= screen_lines) return text;
  const auto verdict = verdict_word(report.verdict, false);
  const Finding* worst = worst_finding(report);
  if (worst == nullptr) return wrap("Answer   ", verdict + not_seen_words(report.unchecked)) + "\n" + text;
  const auto others =
      std::ranges::count_if(report.findings, [](const Finding& any) { return any.severity != Severity::info; }) - 1;
  return wrap("Answer   ", fmt::format("{}: {}{}", verdict, headline(report.node, *worst),
                                       others > 0 ? fmt::format("; and {} more at the end", others) : "")) +
         wrap("         -> ", worst->action) + "\n" + text;
}

std::string findings_text(const Report& report, bool colour) {
  constexpr std::array words{"info", "WARN", "FAIL"};
  constexpr std::array tones{Tone::dim, Tone::warn, Tone::bad};
  std::string text;
  for (const auto& finding : report.findings) {
    const auto index = static_cast<std::size_t>(finding.severity);
    const bool advice = finding.severity == Severity::info;
    const auto lines = wrap("         ", advice ? finding_line(report.node, finding)
                                                : fmt::format("{} [{}]", headline(report.node, finding), finding.code));
    text += paint(words.at(index), tones.at(index), colour) + lines.substr(4);
    if (finding.waived) text += wrap("         waived: ", *finding.waived);
    if (advice) continue;
    for (const auto& item : evidence_of(finding)) text += wrap("         - ", item);
    text += wrap("         -> ", finding.action);
  }
  return text;
}

std::string conclusion_text(const Report& report, bool colour) {
  return lines_text(condition_lines(report)) + findings_text(report, colour) + verdict_line(report, colour);
}

std::string report_text(const Report& report, bool colour) {
  auto shown = report;
  const bool brief = report.request.required != report.request.checks;
  const bool abridged = brief && abridge_sweeps(shown);
  return with_answer(
      report,
      lines_text(machine_lines(report)) + "\n" + figure_tables(shown, colour, brief) +
          (has_letters(shown)
               ? wrap("Floors   ", "m: measured on this model; p: published figures of its class; a: its architecture")
               : "") +
          (abridged
               ? wrap("Sweeps   ", "Only their ends are shown. --only CHECK, gpu.log and the JSON give every point.")
               : "") +
          conclusion_text(report, colour));
}

}  // namespace gpuvet::render
