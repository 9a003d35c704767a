#include "history/judging.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/text.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::history {

Past remember(const Report& report, const std::string& file) {
  const auto sighting = sighting_of(report);
  if (!sighting.started) return {.trouble = "a drill or a rehearsal is kept out of the history"};
  const auto host = report.node.hostname.value_or("unknown host");
  Past past;
  try {
    History history(file, History::Access::create);
    history.add(sighting, host, History::Arrival::just_run);
    past = history.past_of(host);
    history.commit();
  } catch (const DatabaseError& error) {
    past.trouble = fmt::format("{}: {}", file, error.what());
  }
  return past;
}

HistoryView view_of(History& history, const std::optional<std::string>& only_host) {
  HistoryView view;
  verdict::Findings all;
  for (auto& [name, latest, runs, outcome] : history.hosts()) {
    if (only_host && lower(*only_host) != lower(name)) continue;
    auto past = history.past_of(name);
    verdict::Findings own;
    for (const auto& finding : outcome.findings) own.adopt(finding);
    verdict::judge_past(past, outcome.findings, own);
    for (const auto& finding : own.all()) {
      std::vector<std::string> labels;
      for (const auto& part : past.parts) {
        if (contains(finding.gpus, part.id)) labels.push_back(part.label);
      }
      all.adopt(finding, name, fmt::format("{}", fmt::join(labels, ", ")));
    }
    all.adopt(outcome.unchecked);
    view.hosts.push_back({name, latest, own.judgement().verdict, runs, std::move(past.parts)});
  }
  if (view.hosts.empty()) throw InputError(only_host ? "it has no run of " + *only_host : "it holds no run");
  view.judgement = all.judgement();
  return view;
}

}  // namespace gpuvet::history
