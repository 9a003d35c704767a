#include "cli/renderers.hpp"

#include "render/answer.hpp"
#include "render/export/comparison_formats.hpp"
#include "render/export/prometheus.hpp"
#include "render/export/report_formats.hpp"
#include "render/html/comparison_page.hpp"
#include "render/html/report_page.hpp"
#include "render/html/timeline_drawing.hpp"
#include "render/text/cluster_text.hpp"
#include "render/text/history_text.hpp"
#include "render/text/report_text.hpp"
#include "stored/report_json.hpp"

namespace gpuvet::cli {
namespace {

/// Adapts a function that takes no style, or just one switch of it.
auto unstyled(auto render) {
  return [=](const auto& judged, Style) { return render(judged); };
}
auto styled(auto render, bool Style::* option) {
  return [=](const auto& judged, Style style) { return render(judged, style.*option); };
}

/// These formats list results, so for a cluster they show its collective.
Format listing_results(const char* name, const Renderer<Report>& report, const Renderer<Comparison>& comparison) {
  const auto cluster = [=](const ClusterReport& whole, Style style) {
    return report(render::collective_run(whole), style);
  };
  return {name, report, cluster, comparison};
}

/// These formats show the judgement alone.
Format one_line(const char* name, std::string (*line)(const Judgement&, const Node&)) {
  const auto of_hosts = [=](const auto& judged, Style) { return line(judged.judgement, {}); };
  return {name, [=](const Report& report, Style) { return line(report.judgement, report.node); }, of_hosts, of_hosts,
          of_hosts};
}

}  // namespace

const std::vector<Format>& output_formats() {
  using namespace render;
  static const auto json = [](const auto& judged, Style) { return to_json(judged); };
  static const std::vector<Format> table{
      {"text", [](const Report& report, Style style) { return report_text(report, style.colour, style.all); },
       styled(cluster_text, &Style::colour), styled(comparison_text, &Style::colour),
       styled(history_text, &Style::colour)},
      {"json", json, json, json, json},
      {"html", [](const Report& report, Style) { return report_html(report); }, unstyled(cluster_html),
       unstyled(comparison_html), unstyled(history_html)},
      {"markdown", unstyled(report_markdown), unstyled(cluster_markdown), unstyled(comparison_markdown)},
      listing_results("csv", unstyled(report_csv), unstyled(comparison_csv)),
      listing_results("junit", styled(report_junit, &Style::strict), styled(comparison_junit, &Style::strict)),
      listing_results("prometheus", unstyled(report_prometheus), unstyled(comparison_prometheus)),
      one_line("brief", brief_line),
      one_line("line", answer_line)};
  return table;
}

}  // namespace gpuvet::cli
