#include "render/text/history_text.hpp"
#include <fmt/format.h>
#include <span>
#include "render/layout.hpp"
#include "render/text/report_text.hpp"

namespace gpuvet::render {

namespace {

std::string events_text(const PartPast& part) {
  constexpr std::size_t most_episodes = 5;
  const auto lead = fmt::format("  {:9} ", part.label);
  const auto left_out = part.episodes.size() - std::min(part.episodes.size(), most_episodes);
  auto text = part.cleared ? wrap(lead, *part.cleared + " cleared") : "";
  if (left_out > 0) text += wrap(lead, fmt::format("{} earlier episodes", left_out));
  for (const auto& episode : std::span(part.episodes).subspan(left_out))
    text += wrap(lead, fmt::format("{} {}{} [{}]", episode.first, episode.title, episode.open ? ", not over" : "",
                                   episode.code));
  return text + (part.gone_since ? wrap(lead, *part.gone_since + " last there") : "");
}

std::string host_text(const HostPast& host, bool colour) {
  std::vector<Row> rows{
      {"", {fmt::format("{:<{}}latest", fmt::format("{} days before", timeline_days), timeline_days - 6), Tone::dim}}};
  std::string events;
  for (const auto& part : host.parts) {
    rows.push_back({"  " + part.label, part.days, {part.is_gpu ? part.id.substr(0, 22) : part.pci, Tone::dim}});
    events += events_text(part);
  }
  return fmt::format("{}: {}; {} run(s), the latest {}\n", paint(host.host, Tone::bold, colour),
                     verdict_word(host.verdict, colour), host.runs, printable(host.latest)) +
         table(rows, 3, colour) + events + "\n";
}

}  // namespace

std::string history_text(const HistoryView& history, bool colour) {
  std::string text;
  for (const auto& host : history.hosts) text += host_text(host, colour);
  return with_answer(history.judgement, {},
                     text +
                         fmt::format("Days     {} well, {} warned, {} failed, {} not seen\n", day_mark::well,
                                     day_mark::warned, day_mark::failed, day_mark::unseen) +
                         findings_text(history.judgement.findings, {}, colour) +
                         verdict_line(history.judgement, fmt::format("{} host(s)", history.hosts.size()), colour));
}

}  // namespace gpuvet::render
