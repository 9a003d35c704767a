// Figures and facts from run to run.
#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <numeric>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "compare/machine.hpp"

namespace gpuvet::compare {

void add_tracks(const std::vector<Profile>& runs, Comparison& comparison) {
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> figures;
  std::map<std::pair<std::string_view, std::string>, std::size_t> facts;
  comparison.facts.push_back({"GPU count", "", {}});
  for (std::size_t at = 0; at < runs.size(); ++at) {
    const auto& run = runs[at];
    comparison.runs.push_back({run.host, run.started, run.verdict});
    comparison.facts[0].values.emplace_back(std::to_string(run.cards));
    for (const auto& fact : run.facts) {
      const auto gpu = run.label({fact.gpu});
      const auto [place, is_new] = facts.try_emplace({fact.name, gpu}, comparison.facts.size());
      if (is_new) comparison.facts.push_back({std::string(fact.name), gpu, std::vector<Text>(runs.size())});
      comparison.facts[place->second].values[at] = fact.value;
    }
    for (const auto& sample : run.samples) {
      const auto& figure = *sample.figure;
      const auto gpu = run.label(sample.subject);
      const auto [place, is_new] = figures.try_emplace({figure.check, figure.metric, gpu}, comparison.figures.size());
      if (is_new)
        comparison.figures.push_back({figure.check, figure.metric, figure.unit, gpu, std::vector<Real>(runs.size())});
      comparison.figures[place->second].values[at] = sample.value;
    }
  }
  std::erase_if(comparison.facts, [](const FactTrack& track) {
    return std::ranges::all_of(track.values,
                               [&](const Text& value) { return value.value_or("") == track.values[0].value_or(""); });
  });
}

void find_drift(const std::vector<Profile>& runs, Machine& machine) {
  const auto key_of = [](const Profile& run, const Sample& sample) {
    std::vector<std::string> ids;
    run.add_ids(sample.subject, ids);
    return std::tuple(sample.figure->check, sample.figure->metric, ids);
  };
  std::map<std::tuple<std::string, std::string, std::vector<std::string>>, std::vector<double>> history;
  for (const auto& run : runs) {
    for (const auto& sample : run.samples) history[key_of(run, sample)].push_back(sample.value);
  }
  struct Loss {
    double share = 1;
    Status status = Status::pass;
    std::string text;
    std::vector<std::string> gpus;
  };
  std::vector<std::pair<const Sample*, double>> befores;
  std::map<std::pair<std::string, Subject>, std::vector<double>> shares;
  for (const auto& sample : machine.now.samples) {
    auto values = history[key_of(machine.now, sample)];
    if (values.size() < 2 || sample.tolerance.fail_below <= 0) continue;
    // The first third, so that a slow decline does not drag its own yardstick down.
    values.resize(std::max<std::size_t>(1, values.size() / 3));
    if (median(values) <= 0) continue;
    befores.emplace_back(&sample, median(values));
    shares[{sample.figure->check, sample.subject}].push_back(sample.value / median(values));
  }
  std::map<std::string, Loss> losses;
  for (const auto& [latest, before] : befores) {
    const auto& sample = *latest;
    const auto& own = shares[{sample.figure->check, sample.subject}];
    const double share = sample.value / before;
    // Both runs have noise, which widens the least effect on a lone figure by the root of two. A check's mean has less.
    const verdict::Tolerance lone{1 - std::numbers::sqrt2 * (1 - sample.tolerance.warn_below),
                                  sample.tolerance.fail_below};
    const auto status = std::max(
        verdict::status_for(share, lone),
        verdict::status_for(std::reduce(own.begin(), own.end()) / static_cast<double>(own.size()), sample.tolerance));
    if (status == Status::pass) continue;
    auto& loss = losses[sample.figure->check];
    loss.status = std::max(loss.status, status);
    machine.now.add_ids(sample.subject, loss.gpus);
    if (share >= loss.share) continue;
    loss.share = share;
    loss.text = fmt::format("{} {} is {} {}, {:.0f}% under the {} of its first runs", sample.figure->check,
                            sample.figure->metric, figure(sample.value), sample.figure->unit, 100 * (1 - share),
                            figure(before));
  }
  for (const auto& [check, loss] : losses)
    machine.findings.add(verdict::code.compare_drift, verdict::severity_of(loss.status), {.gpus = loss.gpus},
                         loss.text);
  if (const int most = std::ranges::max_element(runs, {}, &Profile::cards)->cards;
      machine.now.cards > 0 && machine.now.cards < most)
    machine.findings.add(verdict::code.compare_gpu_count, Severity::warn, {},
                         fmt::format("it has {} GPU(s), and had {}", machine.now.cards, most));
}

}  // namespace gpuvet::compare
