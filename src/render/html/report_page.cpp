#include "render/html/report_page.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "render/answer.hpp"
#include "render/export/table_formats.hpp"
#include "render/html/node_grid.hpp"
#include "render/html/result_charts.hpp"
#include "render/html/timeline_drawing.hpp"
#include "render/html/topology_drawing.hpp"
#include "render/summary.hpp"
#include "render/text/inventory_text.hpp"
#include "render/text/job_text.hpp"
#include "render/text/report_text.hpp"

namespace gpuvet::render {
namespace {

Markup lines_html(const std::vector<Line>& lines) {
  Markup rows;
  for (const auto& line : lines) rows += html("<dt>{}</dt><dd>{}</dd>", line.lead, line.text);
  return rows;
}

Markup check_html(const Report& report, const std::string& check) {
  std::vector<const Result*> results;
  std::map<Status, std::vector<std::string>, std::greater<>> gpus;
  Markup notes;
  for (const auto& result : report.results) {
    if (result.check != check) continue;
    results.push_back(&result);
    std::ranges::copy(result.gpus, std::back_inserter(gpus[result.status]));
    const auto subject = gpu_list(report.node, result.gpus);
    if (result.status == Status::error) notes += html("<p>{}: {}</p>", subject, result.reason.value_or(""));
    if (result.rehearsal) notes += html("<p>A rehearsal on one GPU: these figures are of no link.</p>");
    for (const auto& [name, value] : result.conditions) notes += html("<small>{}: {}.</small> ", name, value);
  }
  Markup statuses;
  for (const auto& [status, ids] : gpus)
    statuses += html(R"( <small class="{0}">{1}{0}{2}</small>)", name_of(status), status_sign(status),
                     gpus.size() > 1 ? " on " + gpu_list(report.node, ids) : "");
  return html("<h3>{}{}</h3>{}<div class=\"grid\">{}</div>\n", check, statuses, notes,
              result_charts(report.node, results));
}

std::string why_html(const Report& report) {
  const auto& job = *report.job;
  auto body = verdict_html(report.judgement, {}, job_headline(job), run_line(report));
  if (!job.timeline.empty()) body += html("<h2>Timeline</h2>{}", table_html(timeline_table(job)));
  return html_page(job_headline(job), body);
}

}  // namespace

Markup verdict_html(const Judgement& judgement, const Node& node, const std::string& title,
                    const std::string& subtitle) {
  const Finding* worst = judgement.worst();
  auto body = html(R"(<header class="{}"><h1>{} {}: {}</h1><p>{}</p><small>{}</small></header>)",
                   name_of(judgement.verdict), verdict_sign(judgement.verdict), verdict_word(judgement.verdict, false),
                   worst == nullptr ? title : headline(node, *worst),
                   worst == nullptr ? "Nothing needs to be done." : worst->advice(),
                   (worst == nullptr ? "" : title + ". ") + subtitle + not_seen_words(judgement.unchecked));
  for (const auto& finding : judgement.findings) {
    Markup items;
    for (const auto& item : evidence_lines(finding)) items += html("<li>{}</li>", item);
    Markup next_step;
    if (finding.waived) next_step = html("Waived: {}", *finding.waived);
    if (finding.needs_action()) next_step = html("→ {}", finding.advice());
    if (finding.needs_action() && finding.command) next_step += html("<br><code>{}</code>", *finding.command);
    body += html(
        "<div class=\"finding {0}\"><p><b>{0}</b> <strong>{1}</strong> "
        "<small>[{2}]</small></p><ul>{3}</ul><p>{4}</p></div>\n",
        name_of(finding.severity), headline(node, finding), finding.code, items, next_step);
  }
  return body;
}

std::string report_html(const Report& report, const Markup& more) {
  if (is_from_why(report)) return why_html(report);
  const auto& node = report.node;
  const auto host = node.hostname.value_or("unknown host");
  auto body = verdict_html(report.judgement, node, host, run_line(report));
  body += more.empty() ? html("<dl>{}{}</dl>", lines_html(machine_lines(report)), lines_html(condition_lines(report)))
                       : more;
  if (const auto drawing = topology_drawing(report); !drawing.empty()) body += html("<h2>Topology</h2>{}", drawing);
  if (report.past) body += timeline_drawing(report.past->parts);
  body += html(
      "<h2>Checks</h2><small>A frame behind a bar is the expected range, from the least that passes to the hardware's "
      "peak. ▲ warns and ✖ fails.</small>");
  std::vector<std::string> checks;
  for (const auto& result : report.results) {
    if (contains(checks, result.check)) continue;
    checks.push_back(result.check);
    body += check_html(report, result.check);
  }
  if (more.empty()) {
    Markup facts;
    for (const auto& table : inventory_tables(node)) facts += html("<h3>{}</h3>{}", table.title, table_html(table));
    body += html(R"(<h2>Inventory</h2>{}<div class="facts">{}</div>)",
                 node.gpus.empty() ? Markup{} : table_html(gpu_identities(node)), facts);
  }
  return html_page(fmt::format("{}: {}", verdict_word(report.judgement.verdict, false), host), body);
}

}  // namespace gpuvet::render
