#include "render/html/node_table.hpp"
#include <fmt/ranges.h>
#include <cstring>
#include <numeric>
#include <set>
#include "base/text.hpp"
#include "render/acceptance.hpp"
#include "render/html/node_grid.hpp"

namespace gpuvet::render {
namespace {

std::string anchor_of(std::size_t place) { return fmt::format("node-{}", place); }

/// A GPU with no serial number, such as a GeForce, is recorded by its UUID.
Markup gpu_serials_html(const ComparedHost& host, const std::vector<const Finding*>& findings) {
  Markup serials;
  std::set<std::string> shown;  // MIG instances share their card's
  for (const auto& gpu : host.devices) {
    const auto& name = gpu.serial.size() > 1 ? gpu.serial : gpu.id;
    if (!shown.insert(name).second) continue;
    const auto blame =
        std::ranges::find_if(findings, [&](const Finding* finding) { return contains(finding->gpus, gpu.id); });
    serials += blame == findings.end()
                   ? html(R"(<span title="{}">{}</span> )", gpu.label, name)
                   : html(R"(<span class="{}">{} ({})</span> )", name_of((*blame)->severity), name, gpu.label);
  }
  return serials;
}

Markup remarks_html(const ComparedHost& host, const std::vector<const Finding*>& findings) {
  Markup remarks;
  for (const Finding* finding : findings)
    remarks += html("<li><b>{}:</b> {}</li>", finding->title,
                    finding->evidence.empty() ? finding->message : finding->evidence.front());
  for (const auto& remark : host.remarks) remarks += html("<li>{}.</li>", remark);
  return remarks.empty() ? remarks : html("<ul>{}</ul>", remarks);
}

/// The worst results first, and within each by name, so that node9 comes before node10.
std::vector<std::size_t> rows_in_order(const std::vector<ComparedHost>& hosts) {
  std::vector<std::size_t> places(hosts.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, [&](std::size_t one, std::size_t other) {
    if (tone_of(hosts[one]) != tone_of(hosts[other])) return tone_of(hosts[one]) > tone_of(hosts[other]);
    return strverscmp(hosts[one].host.c_str(), hosts[other].host.c_str()) < 0;
  });
  return places;
}

Markup speed_cell(const ComparedHost& host) {
  if (!host.least_share) return html("<td></td>");
  return html(R"(<td class="n" data-label="Speed" data-n="{0:.2f}">{0:.0f}%</td>)", 100 * *host.least_share);
}

}  // namespace

Markup linked_node_grid(const Comparison& comparison) {
  std::vector<GridNode> tiles;
  tiles.reserve(comparison.hosts.size());
  for (const auto& host : comparison.hosts)
    tiles.push_back({host.host, tone_of(host), outcome_word(comparison, host), anchor_of(tiles.size())});
  return node_grid(std::move(tiles));
}

Markup node_table(const Comparison& comparison) {
  const auto findings = comparison.findings_by_host();
  Markup rows;
  for (const auto place : rows_in_order(comparison.hosts)) {
    const auto& host = comparison.hosts[place];
    const auto tone = tone_of(host);
    const auto gpus = host.gpus == 0 ? Markup{}
                                     : html(R"({} x {}<div class="serials">{}</div>)", host.gpus, host.model,
                                            gpu_serials_html(host, findings[place]));
    const auto remarks = remarks_html(host, findings[place]);
    const auto* no_serial = host.level ? "not seen" : "";
    rows += html(
        R"(<tbody id="{}" class="{}"><tr><td>{}</td><td class="result">{} {}</td><td data-label="Level">{}</td><td data-label="Date">{}</td>)"
        R"(<td data-label="Chassis">{}</td><td data-label="GPUs">{}</td>{}</tr>{}</tbody>)"
        "\n",
        anchor_of(place), name_of(tone), host.host, verdict_sign(tone), outcome_word(comparison, host),
        level_words(host), host.tested.substr(0, 10), host.serial.empty() ? no_serial : host.serial, gpus,
        speed_cell(host),
        remarks.empty() ? remarks : html(R"(<tr><td colspan="7" class="remarks">{}</td></tr>)", remarks));
  }
  return html(
      R"(<table class="cards delivered sortable"><thead><tr><th>Node</th><th>Result</th><th>Level</th><th>Date</th><th>Chassis serial</th>)"
      R"(<th>GPUs and their serials</th><th>Speed</th></tr></thead>{}</table>)"
      R"(<p class="dim">Speed is the slowest check on any of a node's GPUs, as a share of the median of identical GPUs. Dates are in UTC.</p>)",
      rows);
}

}  // namespace gpuvet::render
