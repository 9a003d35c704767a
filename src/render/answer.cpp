#include "render/answer.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/text.hpp"
#include "render/layout.hpp"
#include "render/summary.hpp"
#include "render/text/report_text.hpp"

namespace gpuvet::render {

namespace {

// node-problem-detector cuts a message at 80 bytes.
constexpr std::size_t answer_bytes = 80, brief_bytes = 240;

/// It never cuts inside a character.
std::string shortened(std::string_view whole, std::size_t most_bytes) {
  auto text = printable(whole);
  if (text.size() <= most_bytes) return text;
  auto end = most_bytes - 3;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) --end;
  return text.substr(0, end) + "...";
}

std::string subject_or_parts(const Node& node, const Finding& finding) {
  const auto subject = finding_subject(node, finding);
  return subject.empty() ? fmt::format("{}", fmt::join(finding.parts, ", ")) : subject;
}

}  // namespace

const Finding* worst_finding(const Report& report) {
  return report.findings.empty() || report.findings.front().severity == Severity::info ? nullptr
                                                                                       : report.findings.data();
}

std::string headline(const Node& node, const Finding& finding) {
  const auto subject = subject_or_parts(node, finding);
  return (subject.empty() ? "" : subject + ": ") + finding.title;
}

std::vector<std::string> evidence_of(const Finding& finding) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (std::string_view rest = finding.message; !rest.empty();) {
    const std::string_view mark = rest.starts_with(symptoms_mark)        ? symptoms_mark
                                  : depth <= 0 && rest.starts_with("; ") ? "; "
                                                                         : "";
    if (mark.empty()) {
      depth += static_cast<int>(rest[0] == '(') - static_cast<int>(rest[0] == ')');
      items.back() += rest[0];
    } else {
      items.emplace_back();
    }
    rest.remove_prefix(std::max<std::size_t>(1, mark.size()));
  }
  std::erase(items, "");
  return items;
}

std::string answer_line(const Report& report) {
  constexpr std::size_t subject_bytes = 24;
  const auto verdict = verdict_word(report.verdict, false);
  const Finding* worst = worst_finding(report);
  if (worst == nullptr) return shortened(verdict + not_seen_words(report.unchecked), answer_bytes) + "\n";
  const auto subject = subject_or_parts(report.node, *worst);
  const auto line =
      fmt::format("{}: {}{}{}", verdict, shortened(subject, subject_bytes), subject.empty() ? "" : ": ", worst->title);
  return shortened(line, answer_bytes) + "\n";
}

std::string brief_line(const Report& report) {
  const auto verdict = verdict_word(report.verdict, false);
  const Finding* worst = worst_finding(report);
  if (worst == nullptr) return verdict + "\n";
  const auto code = fmt::format(" [{}]", shortened(worst->code, 40));
  const auto subject = finding_subject(report.node, *worst);
  return shortened(fmt::format("{}: {}{}{}", verdict, subject, subject.empty() ? "" : ": ", worst->message),
                   brief_bytes - code.size() - 1) +
         code + "\n";
}

}  // namespace gpuvet::render
