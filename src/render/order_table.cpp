#include "render/order_table.hpp"
#include <algorithm>
#include <array>
#include "render/export/table_formats.hpp"
#include "render/layout.hpp"
#include "render/summary.hpp"

namespace gpuvet::render {
namespace {

std::string outcome_of(const OrderLine& line) {
  constexpr std::array words{"met", "not checked", "NOT MET"};
  std::string outcome = words.at(static_cast<std::size_t>(line.status));
  // The level of testing is known, and is too low.
  if (line.status == OrderStatus::unchecked && line.delivered != "not seen") outcome = "not reached";
  if (line.waived) outcome = "waived";
  if (line.hosts) outcome += " on " + host_list(*line.hosts);
  if (line.waived) outcome += ": " + *line.waived;
  return outcome;
}

/// 0 for a line that is met, 1 for one that needs a look, and 2 for one that fails.
std::size_t weight_of(const OrderLine& line) { return line.waived ? 1 : static_cast<std::size_t>(line.status); }

}  // namespace

std::string order_text(const std::vector<OrderLine>& lines, bool colour) {
  constexpr std::array tones{Tone::good, Tone::warn, Tone::bad};
  if (lines.empty()) return "";
  std::vector<Row> rows{{{"Order", Tone::bold}, {"ordered", Tone::bold}, {"delivered", Tone::bold}, ""}};
  for (const auto& line : lines)
    rows.push_back({line.item, line.ordered, line.delivered, {outcome_of(line), tones.at(weight_of(line))}});
  return table(rows, 4, colour) + "\n";
}

std::string order_markdown(const std::vector<OrderLine>& lines) {
  if (lines.empty()) return "";
  Table order{"Order", {"item", "ordered", "delivered", "result"}};
  for (const auto& line : lines) order.rows.push_back({line.item, line.ordered, line.delivered, outcome_of(line)});
  return table_markdown(order);
}

Markup order_html(const std::vector<OrderLine>& lines) {
  constexpr std::array tones{"pass", "warn", "fail"};
  constexpr std::array signs{"✔", "▲", "✖"};
  if (lines.empty()) return {};
  Markup rows;
  for (const auto& line : lines) {
    const auto weight = weight_of(line);
    rows += html(
        "<tr class=\"{}\"><td>{}</td><td data-label=\"Ordered\">{}</td><td data-label=\"Delivered\">{}</td><td "
        "class=\"result\">{} {}</td></tr>\n",
        tones.at(weight), line.item, line.ordered, line.delivered, signs.at(weight), outcome_of(line));
  }
  return html(
      R"(<h2>Order</h2><table class="cards order"><thead><tr><th>Item</th><th>Ordered</th><th>Delivered</th><th>Result</th></tr></thead><tbody>{}</tbody></table>)",
      rows);
}

}  // namespace gpuvet::render
