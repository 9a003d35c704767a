#include "render/export/comparison_formats.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "render/export/report_formats.hpp"
#include "render/export/table_formats.hpp"
#include "render/html/line_chart.hpp"
#include "render/html/node_grid.hpp"
#include "render/html/report_page.hpp"
#include "render/layout.hpp"
#include "render/summary.hpp"
#include "render/text/report_text.hpp"

namespace gpuvet::render {
namespace {

constexpr std::string_view sorting_script = R"js(<script>
for (const head of document.querySelectorAll('.sortable th')) {
  const button = document.createElement('button');
  button.append(...head.childNodes);
  head.append(button);
  head.onclick = () => {
    const sign = head.ariaSort === 'ascending' ? -1 : 1, body = head.closest('table').tBodies[0];
    for (const other of head.parentNode.children) other.ariaSort = null;
    head.ariaSort = sign > 0 ? 'ascending' : 'descending';
    const words = new Intl.Collator(undefined, {numeric: true});
    const rows = [...body.rows].map(row => [row, row.cells[head.cellIndex]]);
    rows.sort(([, a], [, b]) => sign * (a.dataset.n && b.dataset.n ? a.dataset.n - b.dataset.n : words.compare(a.textContent, b.textContent)));
    body.replaceChildren();
    for (const [row] of rows) body.append(row);
  };
}
</script>)js";

TableCell figure_cell(const Real& value) { return value.known() ? TableCell(figure(*value), *value) : TableCell(); }

std::string title_of(const Comparison& comparison) {
  const auto bad =
      std::ranges::count_if(comparison.hosts, [](const ComparedHost& host) { return host.verdict != Verdict::pass; });
  return comparison.hosts.size() == 1
             ? fmt::format("{}, {} run(s)", comparison.hosts[0].host, std::max<std::size_t>(1, comparison.runs.size()))
             : fmt::format("{} of {} machines to look at", bad, comparison.hosts.size());
}

Table hosts_table(const Comparison& comparison) {
  Table table{
      "Machines",
      {"host", "verdict", "own verdict", "GPUs", "model", "driver", "slowest check, % of median", "cause", "not seen"}};
  for (const auto& host : comparison.hosts) {
    table.rows.push_back({host.host,
                          std::string(name_of(host.verdict)),
                          std::string(name_of(host.own_verdict)),
                          {std::to_string(host.gpus), host.gpus},
                          host.model,
                          host.driver,
                          host.least_share ? figure_cell(100 * *host.least_share) : TableCell(),
                          host.cause,
                          fmt::format("{}", fmt::join(host.not_seen, ", "))});
  }
  return table;
}

/// A column for each run, of which text has room for the first and the last few.
std::vector<Table> track_tables(const Comparison& comparison, std::size_t most_runs) {
  Table runs{"Runs", {"run", "host", "started", "verdict"}};
  Table facts{"Facts that differ", {"fact", "GPU"}, {}, 2};
  Table figures{"Figures", {"check", "figure", "GPU"}, {}, 3};
  std::vector<std::size_t> shown;
  for (std::size_t at = 0; at < comparison.runs.size(); ++at) {
    if (at > 0 && at + most_runs <= comparison.runs.size()) continue;
    const auto& run = comparison.runs[at];
    shown.push_back(at);
    runs.rows.push_back({std::to_string(at + 1), run.host, run.started, std::string(name_of(run.verdict))});
    for (auto* table : {&facts, &figures}) table->headings.push_back(fmt::format("run {}", at + 1));
  }
  for (const auto& track : comparison.facts) {
    auto& row = facts.rows.emplace_back(std::vector<TableCell>{track.fact, track.gpu});
    for (const auto at : shown) row.emplace_back(track.values[at].value_or(""));
  }
  figures.headings.emplace_back("change");
  for (const auto& track : comparison.figures) {
    auto& row = figures.rows.emplace_back(std::vector<TableCell>{
        track.check, track.metric + (track.unit == "count" ? "" : ", " + track.unit), track.gpu});
    for (const auto at : shown) row.push_back(figure_cell(track.values[at]));
    std::vector<Real> known;
    std::ranges::copy_if(track.values, std::back_inserter(known), &Real::known);
    const double change = known.size() < 2 ? NAN : 100 * (*known.back() / *known.front() - 1);
    row.push_back(std::isfinite(change) ? TableCell(fmt::format("{:+.1f}%", change), change) : TableCell());
  }
  return {runs, facts, figures};
}

std::vector<Table> comparison_tables(const Comparison& comparison, std::size_t most_runs) {
  std::vector<Table> tables = track_tables(comparison, most_runs);
  std::map<std::string, std::size_t> places;
  for (const auto& one : comparison.runs.empty() ? comparison.distributions : std::vector<Distribution>{}) {
    const auto [place, is_new] = places.try_emplace(one.group, tables.size());
    if (is_new) tables.push_back({one.group, {"check", "figure", "count", "least", "median", "most", "MAD"}, {}, 2});
    tables[place->second].rows.push_back({one.check,
                                          one.metric + ", " + one.unit,
                                          {std::to_string(one.count), one.count},
                                          figure_cell(one.least),
                                          figure_cell(one.median),
                                          figure_cell(one.most),
                                          figure_cell(one.mad)});
  }
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  return tables;
}

/// Heights go by the square root, so that one machine among thousands shows.
Markup histogram(const Distribution& one) {
  const double step = 340 / static_cast<double>(one.bins.size());
  Markup bars;
  for (double left = 8; const auto count : one.bins) {
    const double height =
        std::max(3.0, 70 * std::sqrt(static_cast<double>(count) / static_cast<double>(std::ranges::max(one.bins))));
    if (count > 0)
      bars += html(
          R"x(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="var(--c0)"><title>{}</title></rect>)x",
          left, 74 - height, step - 1, height, count);
    left += step;
  }
  return html(
      R"(<figure><figcaption>{0} {1}, {2}</figcaption><small>{3}</small><svg viewBox="0 0 356 92" role="img" aria-label="{0} {1}">{4}<path class="axis" d="M8 74.5H348"/><text x="8" y="88">{5}</text><text x="178" y="88" text-anchor="middle">median {6} of {7}</text><text x="348" y="88" text-anchor="end">{8}</text></svg></figure>)",
      one.check, one.metric, one.unit, one.group, bars, figure(one.least), figure(one.median), one.count,
      figure(one.most));
}

Markup drift_charts(const Comparison& comparison) {
  std::map<std::string, LineChart> charts;
  for (const auto& track : comparison.figures) {
    // Sweeps and pairs are too many to draw, and stand in the table.
    if (contains(track.metric, ",") || contains(track.gpu, " to ") || track.unit == "count") continue;
    const auto title = fmt::format("{} {}, {}", track.check, track.metric, track.unit);
    auto& chart = charts.try_emplace(title, LineChart{title, "run"}).first->second;
    auto& curve = chart.curves.emplace_back(Curve{track.gpu, {}});
    for (std::size_t at = 0; at < track.values.size(); ++at) {
      chart.x_labels[static_cast<double>(at)] = comparison.runs[at].started.substr(0, 10);
      if (track.values[at].known()) curve.points.emplace_back(at, *track.values[at]);
    }
  }
  Markup drawn;
  for (const auto& [title, chart] : charts) drawn += line_chart(chart);
  return drawn;
}

}  // namespace

std::string comparison_text(const Comparison& comparison, bool colour) {
  std::string text;
  for (const auto& table : comparison_tables(comparison, 5)) text += table_text(table, colour);
  const auto& judgement = comparison.judgement;
  return with_answer(
      judgement, {},
      text + findings_text(judgement.findings, {}, colour) + verdict_line(judgement, title_of(comparison), colour));
}

std::string comparison_markdown(const Comparison& comparison) {
  auto text = findings_markdown(comparison.judgement, {}, title_of(comparison));
  for (const auto& table : comparison_tables(comparison, 8)) text += table_markdown(table);
  return text;
}

std::string comparison_html(const Comparison& comparison) {
  auto body = verdict_html(comparison.judgement, {}, title_of(comparison), "Compared by gpuvet " GPUVET_VERSION);
  std::vector<GridNode> nodes;
  nodes.reserve(comparison.hosts.size());
  for (const auto& host : comparison.hosts) nodes.push_back({host.host, host.verdict, host.cause});
  if (nodes.size() > 1) body += node_grid(std::move(nodes));
  Markup charts = comparison.mode == ComparisonMode::drift ? drift_charts(comparison) : Markup{};
  for (const auto& distribution : comparison.distributions)
    charts += comparison.runs.empty() ? histogram(distribution) : Markup{};
  if (!charts.empty())
    body +=
        html(R"(<h2>{}</h2><div class="grid">{}</div>)", comparison.runs.empty() ? "Distributions" : "Drift", charts);
  for (const auto& table :
       comparison.runs.empty() ? std::vector{hosts_table(comparison)} : comparison_tables(comparison, 12))
    body += html(R"(<h2>{}</h2><div class="sortable">{}</div>)", table.title, table_html(table));
  body += Markup::verbatim<sorting_script>();
  return html_page(title_of(comparison), body);
}

std::string comparison_csv(const Comparison& comparison) {
  if (comparison.runs.empty()) return table_csv(hosts_table(comparison));
  Table table{"", {"host", "started", "verdict", "check", "gpu", "metric", "value", "unit"}};
  for (std::size_t at = 0; const auto& run : comparison.runs) {
    for (const auto& track : comparison.figures) {
      if (track.values[at].known())
        table.rows.push_back({run.host, run.started, std::string(name_of(run.verdict)), track.check, track.gpu,
                              track.metric, figure_cell(track.values[at]), track.unit});
    }
    ++at;
  }
  for (const auto& unseen : comparison.judgement.unchecked)
    table.rows.push_back({{}, {}, {"not seen"}, unseen.subject, {}, {}, {}, {}});
  return table_csv(table);
}

std::string comparison_junit(const Comparison& comparison, bool strict) {
  std::vector<TestCase> cases;
  cases.reserve(comparison.hosts.size());
  for (const auto& host : comparison.hosts)
    cases.push_back({"fleet", host.host, 0, status_of(host.verdict), host.cause});
  return junit_suite(comparison.judgement, {}, 0, "fleet", std::move(cases), strict);
}

}  // namespace gpuvet::render
