#include "render/text/report_text.hpp"

#include <fmt/format.h>

#include <array>

#include "render/abridge.hpp"
#include "render/layout.hpp"
#include "render/summary.hpp"
#include "render/text/figure_table.hpp"

namespace gpuvet::render {
namespace {

std::string lines_text(const std::vector<Line>& lines) {
  std::string text;
  for (const auto& line : lines) text += wrap(fmt::format("{:9}", line.lead), line.text);
  return text;
}

/// Whether the table gives the source of its floors as a letter.
bool has_letters(const Report& report) {
  const auto has_floor = [](const Result& result) {
    return std::ranges::any_of(result.metrics, [](const Metric& metric) { return metric.expected.has_value(); });
  };
  return std::ranges::count_if(report.node.gpus, &Gpu::selected) > most_gpus_with_words &&
         std::ranges::any_of(report.results, has_floor);
}

std::string verdict_line(const Report& report, bool colour) {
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

std::string findings_text(const Report& report, bool colour) {
  constexpr std::array words{"info", "WARN", "FAIL"};
  constexpr std::array tones{Tone::dim, Tone::warn, Tone::bad};
  std::string text;
  for (const auto& finding : report.findings) {
    const auto index = static_cast<std::size_t>(finding.severity);
    const auto lines = wrap("         ", finding_line(report.node, finding));
    text += paint(words.at(index), tones.at(index), colour) + lines.substr(4);
    if (finding.waived) text += wrap("         waived: ", *finding.waived);
    if (finding.severity != Severity::info) text += wrap("         -> ", finding.action);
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
  return lines_text(machine_lines(report.node)) + "\n" + figure_tables(shown, colour, brief) +
         (has_letters(shown)
              ? wrap("Floors   ", "m: measured on this model; p: published figures of its class; a: its architecture")
              : "") +
         (abridged
              ? wrap("Sweeps   ", "Only their ends are shown. --only CHECK, gpu.log and the JSON give every point.")
              : "") +
         conclusion_text(report, colour);
}

}  // namespace gpuvet::render
