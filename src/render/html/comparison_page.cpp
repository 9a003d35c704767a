#include "render/html/comparison_page.hpp"
#include <fmt/ranges.h>
#include "base/plural.hpp"
#include "base/text.hpp"
#include "render/acceptance.hpp"
#include "render/export/comparison_formats.hpp"
#include "render/export/table_formats.hpp"
#include "render/html/blocks.hpp"
#include "render/html/histogram.hpp"
#include "render/html/line_chart.hpp"
#include "render/html/node_grid.hpp"
#include "render/html/node_table.hpp"
#include "render/html/report_page.hpp"
#include "render/order_table.hpp"
#include "render/text/report_text.hpp"

namespace gpuvet::render {
namespace {

// A node's rows share a <tbody>, and move together. Other tables have one <tbody> for all rows.
constexpr std::string_view sorting_script = R"js(<script>
for (const head of document.querySelectorAll('.sortable th')) {
  const button = document.createElement('button');
  button.append(...head.childNodes);
  head.append(button);
  head.onclick = () => {
    const sign = head.ariaSort === 'ascending' ? -1 : 1, table = head.closest('table'), byNode = table.matches('.delivered');
    for (const other of head.parentNode.children) other.ariaSort = null;
    head.ariaSort = sign > 0 ? 'ascending' : 'descending';
    const words = new Intl.Collator(undefined, {numeric: true}), parent = byNode ? table : table.tBodies[0];
    const items = [...(byNode ? table.tBodies : parent.rows)].map(item => [item, (byNode ? item.rows[0] : item).cells[head.cellIndex]]);
    items.sort(([, a], [, b]) => sign * (a.dataset.n && b.dataset.n ? a.dataset.n - b.dataset.n : words.compare(a.textContent, b.textContent)));
    parent.append(...items.map(([item]) => item));
  };
}
</script>)js";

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

Markup counts_banner(const Comparison& comparison, const std::string& title) {
  const auto& judgement = comparison.judgement;
  Markup counts;
  for (const auto& [count, word, tone] : count_outcomes(comparison))
    counts += html(R"(<p class="{}"><b>{}</b> {}</p>)", count == 0 ? "none" : name_of(tone), count, word);
  const auto is_about_all = [](const Finding& finding) {
    return finding.needs_action() && finding.hosts && finding.hosts->empty();
  };
  const auto general = std::ranges::find_if(judgement.findings, is_about_all);
  return html(
      R"(<header class="fleet {}"><h1>{}</h1><div class="counts">{}</div><p><b>{} {}</b>{}{}. <small>By gpuvet {}</small></p></header>)",
      name_of(judgement.verdict), title, counts, verdict_sign(judgement.verdict),
      verdict_word(judgement.verdict, false), general == judgement.findings.end() ? "" : ": " + general->title,
      not_seen_words(judgement.unchecked), GPUVET_VERSION);
}

Markup network_html(const Comparison& comparison) {
  Markup results;
  for (const auto& network : comparison.networks)
    results += html(R"(<p class="finding {}">{} {}</p>)", name_of(network.verdict), verdict_sign(network.verdict),
                    network_words(network));
  if (results.empty() && !comparison.order_lines) return {};
  if (results.empty())
    results = html(
        "<p>The network between the nodes was not tested. To include it, add the output folder of gpuvet cluster.</p>");
  return html("<h2>Network</h2>{}", results);
}

Markup not_seen_html(const Judgement& judgement) {
  Markup items;
  for (const auto& gap : judgement.unchecked) items += html("<li>{}: {}</li>", gap.subject, gap.reason);
  return items.empty() ? items : html("<h2>Not seen</h2><ul>{}</ul>", items);
}

Markup distributions_html(const std::vector<Distribution>& distributions) {
  Markup flagged;
  Markup others;
  for (const auto& distribution : distributions)
    (distribution.outliers.empty() ? others : flagged) += histogram(distribution);
  if (distributions.empty()) return {};
  auto markup = html(R"(<h2>Distributions</h2><div class="grid">{}</div>)", flagged);
  const auto count = std::ranges::count_if(distributions, [](const Distribution& any) { return any.outliers.empty(); });
  if (count > 0)
    markup += fold(html("{} with no outlier", with_count(count, "measurement")),
                   html(R"(<div class="grid">{}</div>)", others), false);
  return markup;
}

Markup runs_html(const Comparison& comparison) {
  Markup markup;
  const auto charts = comparison.mode == ComparisonMode::drift ? drift_charts(comparison) : Markup{};
  if (!charts.empty()) markup += html(R"(<h2>Drift</h2><div class="grid">{}</div>)", charts);
  for (const auto& table : comparison_tables(comparison, 12))
    markup += html(R"(<h2>{}</h2><div class="sortable">{}</div>)", table.title, table_html(table));
  return markup;
}

/// The counts are repeated, so that the signed sheet says what was signed.
Markup signatures_html(const Comparison& comparison) {
  const auto party = [](const char* name) {
    return html("<div><h3>{}</h3><p>Name</p><p>Date</p><p>Signature</p></div>", name);
  };
  return html(
      R"(<section class="signatures"><h2>Signatures</h2><p>We sign for the result above: {}.</p><div>{}{}</div></section>)",
      delivery_lines(comparison).front().text, party("For the buyer"), party("For the supplier"));
}

}  // namespace

std::string comparison_html(const Comparison& comparison) {
  const bool has_order = comparison.order_lines.has_value();
  const bool is_fleet = has_order || comparison.hosts.size() > 1;
  auto title = comparison_title(comparison);
  if (has_order) title = "Acceptance of " + with_count(comparison.hosts.size(), "node");

  Markup body;
  if (is_fleet) {
    body = html("{}{}", counts_banner(comparison, title), linked_node_grid(comparison));
    if (has_order) body += order_html(*comparison.order_lines);
    if (!comparison.judgement.findings.empty())
      body += html("<h2>Findings</h2>{}", findings_html(comparison.judgement, {}));
  } else {
    body = verdict_html(comparison.judgement, {}, title, "Compared by gpuvet " GPUVET_VERSION);
  }
  const auto measurements =
      comparison.runs.empty() ? distributions_html(comparison.distributions) : runs_html(comparison);
  const auto record = html("<h2>Nodes</h2>{}{}{}", node_table(comparison), network_html(comparison),
                           not_seen_html(comparison.judgement));
  // In an acceptance document the measurements are an appendix.
  body += has_order ? html("{}{}{}", record, signatures_html(comparison), measurements)
                    : html("{}{}", measurements, record);
  body += Markup::verbatim<sorting_script>();
  return html_page(title, body);
}

}  // namespace gpuvet::render
