#include "transpose/formats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/codec.hpp"
#include "render/layout.hpp"

namespace gpuvet::transpose {
namespace {

template <class List>
std::string listed(const List& numbers) {
  return fmt::format("{}", fmt::join(numbers, " "));
}

template <class T>
std::string or_blank(const char* pattern, const Reading<T>& reading) {
  return reading.known() ? fmt::format(fmt::runtime(pattern), *reading) : "";
}

std::string summary_line(const std::vector<Outcome>& outcomes) {
  std::size_t correct = 0;
  std::vector<double> shares;
  for (const auto& outcome : outcomes) {
    correct += outcome.correct.value_or(false) ? 1 : 0;
    if (outcome.copy_share.known()) shares.push_back(*outcome.copy_share);
  }
  auto text = fmt::format("{} of {} cases are correct.", correct, outcomes.size());
  if (shares.empty()) return text + "\n";
  double logs = 0;
  for (const double share : shares) logs += std::log(share);
  return text + fmt::format(" Share of a copy's speed: geometric mean {:.3f}, worst {:.3f}.\n",
                            std::exp(logs / static_cast<double>(shares.size())), std::ranges::min(shares));
}

std::string as_text(const std::vector<Outcome>& outcomes) {
  const auto row = [](const auto&... cells) {
    return fmt::format("{:>5} {:>10} {:>7} {:>8} {:>11}  {:8} {}\n", cells...);
  };
  auto text = row("line", "seconds", "GB/s", "of copy", "first call", "result", "extents | permutation");
  for (const auto& outcome : outcomes) {
    auto result = outcome.correct.known() ? "correct" : outcome.correct.why().detail;
    if (!outcome.correct.value_or(true)) result = fmt::format("{} WRONG", *outcome.wrong_elements);
    text += row(outcome.line, or_blank("{:.7f}", outcome.seconds), outcome.gb_per_s.map(rounded).value_or(""),
                or_blank("{:.3f}", outcome.copy_share), or_blank("{:.7f}", outcome.first_call_seconds), result,
                listed(outcome.extents) + " | " + listed(outcome.permutation));
  }
  return text + summary_line(outcomes);
}

/// TTLG's time is that of the first call. It has no way to say that a case did not run, so such a case has no line.
std::string as_ttlg(const std::vector<Outcome>& outcomes) {
  std::string text;
  for (const auto& outcome : outcomes) {
    if (!outcome.correct.known()) continue;
    text += fmt::format("{}\t{}\t{:.9f}\t{}\t{:.6f}\t{}\n", listed(outcome.extents), listed(outcome.permutation),
                        *outcome.first_call_seconds, *outcome.wrong_elements,
                        2e-9 * static_cast<double>(*outcome.bytes) / *outcome.first_call_seconds, *outcome.bytes);
  }
  return text;
}

std::string as_csv(const std::vector<Outcome>& outcomes) {
  auto text = render::csv_line({"line", "extents", "permutation", "correct", "wrong_elements", "bytes", "seconds",
                                "gb_per_s", "copy_share", "first_call_seconds", "reason"});
  for (const auto& outcome : outcomes) {
    text += render::csv_line({std::to_string(outcome.line), listed(outcome.extents), listed(outcome.permutation),
                              or_blank("{}", outcome.correct), or_blank("{}", outcome.wrong_elements),
                              or_blank("{}", outcome.bytes), or_blank("{:g}", outcome.seconds),
                              or_blank("{:g}", outcome.gb_per_s), or_blank("{:g}", outcome.copy_share),
                              or_blank("{:g}", outcome.first_call_seconds), outcome.gb_per_s.why().detail});
  }
  return text;
}

}  // namespace

std::string format_outcomes(const std::vector<Outcome>& outcomes, const std::string& format) {
  if (format == "json") return dump(object_with("cases", encode(outcomes)), 2) + "\n";
  if (format == "csv") return as_csv(outcomes);
  return format == "ttlg" ? as_ttlg(outcomes) : as_text(outcomes);
}

}  // namespace gpuvet::transpose
