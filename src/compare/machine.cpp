#include "compare/machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/text.hpp"
#include "history/history.hpp"
#include "verdict/core/findings.hpp"
#include "verdict/rules/rules.hpp"
#include "verdict/rules/time/retests.hpp"

namespace gpuvet::compare {
namespace {

/// Images often give every machine one name, so runs that share no GPU are of different machines.
bool is_same_machine(const Profile& one, const Profile& other) {
  return one.gpus.empty() || other.gpus.empty() ||
         std::ranges::find_first_of(one.gpus, other.gpus, {}, &ProfiledGpu::id, &ProfiledGpu::id) != one.gpus.end();
}

/// Each machine's runs, oldest first.
std::vector<std::vector<Profile>> runs_by_machine(std::vector<Profile> profiles) {
  std::vector<std::vector<Profile>> machines;
  std::map<std::string, std::size_t> last_of_host;
  std::map<std::pair<std::string, std::string>, std::size_t> by_gpu;
  for (auto& profile : profiles) {
    const auto last = last_of_host.find(profile.host);
    auto place = last != last_of_host.end() && is_same_machine(machines[last->second].back(), profile)
                     ? last->second
                     : machines.size();
    for (const auto& gpu : profile.gpus) {
      if (const auto known = by_gpu.find({profile.host, gpu.id}); known != by_gpu.end()) place = known->second;
    }
    for (const auto& gpu : profile.gpus) by_gpu[{profile.host, gpu.id}] = place;
    last_of_host[profile.host] = place;
    if (place == machines.size()) machines.emplace_back();
    machines[place].push_back(std::move(profile));
  }
  for (auto& runs : machines) std::ranges::stable_sort(runs, {}, &Profile::started);
  return machines;
}

/// The figures of checks and GPUs that the latest run left out.
void add_earlier_samples(const Profile& earlier, Profile& now) {
  if (!std::ranges::equal(earlier.gpus, now.gpus, {}, &ProfiledGpu::id, &ProfiledGpu::id)) return;
  std::set<std::pair<std::string_view, Subject>> measured;
  for (const auto& sample : now.samples) measured.emplace(sample.figure->check, sample.subject);
  std::ranges::copy_if(earlier.samples, std::back_inserter(now.samples), [&](const Sample& sample) {
    return !measured.contains({sample.figure->check, sample.subject});
  });
}

/// A finding stands until a later run has repeated its test.
Machine machine_of(std::vector<Profile> runs) {
  auto& latest = runs.back();
  for (auto run = runs.rbegin() + 1; run != runs.rend(); ++run) {
    add_earlier_samples(*run, latest);
    for (auto finding : run->findings) {
      // That a run could not test something says nothing of the machine today.
      const FindingKind* kind = verdict::find_code(finding.code);
      if ((!finding.check || (kind != nullptr && kind->blocks)) && finding.severity != Severity::fail) continue;
      if (std::all_of(run.base(), runs.end(), [&](const Profile& later) {
            return verdict::outlasts(finding, run->sighting.extent, later.sighting.extent);
          }))
        latest.findings.push_back(finding);
    }
  }
  Machine machine{std::move(latest)};
  auto& now = machine.now;
  for (const auto& finding : now.findings) machine.findings.adopt(finding);

  if (now.stored_verdict > now.verdict) {
    machine.findings.add(
        now.stored_verdict == Verdict::incomplete ? verdict::code.compare_untested : verdict::code.compare_verdict,
        Severity::info, {},
        fmt::format("its stored verdict was {}, and its facts give {}", name_of(now.stored_verdict),
                    name_of(now.verdict)));
  }
  now.verdict = std::max(now.verdict, machine.findings.judgement().verdict);
  return machine;
}

/// Null unless some machine has several runs. Machines may share a name, so they go by their place.
std::unique_ptr<history::History> history_of(const std::vector<std::vector<Profile>>& runs) {
  if (std::ranges::all_of(runs, [](const auto& own) { return own.size() == 1; })) return nullptr;
  auto past = std::make_unique<history::History>();
  for (std::size_t place = 0; place < runs.size(); ++place) {
    for (const auto& run : runs[place]) past->add(run.sighting, std::to_string(place));
  }
  return past;
}

void add_past_findings(history::History& past, std::vector<Machine>& machines) {
  for (std::size_t place = 0; place < machines.size(); ++place) {
    auto& machine = machines[place];
    verdict::Findings found;
    verdict::judge_past(past.past_of(std::to_string(place)), machine.findings.all(), found);
    for (const auto& finding : found.all()) {
      const auto says_it = [&](const Finding& own) { return own.code == finding.code && own.gpus == finding.gpus; };
      // machine_of() has kept what was not tested again.
      if (finding.code == verdict::code.history_untested.code || std::ranges::any_of(machine.findings.all(), says_it))
        continue;
      machine.findings.adopt(finding);
    }
  }
}

/// The same finding on several hosts is one.
void add_hosts(std::vector<Machine>& machines, Comparison& comparison, verdict::Findings& findings) {
  std::vector<std::pair<ComparedHost, const Machine*>> rows;
  for (const auto& machine : machines) {
    const auto& now = machine.now;
    const auto own = machine.findings.judgement();
    ComparedHost row{now.host,   own.verdict, now.verdict, now.model,
                     now.driver, now.started, now.cards,   machine.least_share};
    if (const Finding* worst = own.worst())
      row.cause = (worst->gpus.empty() ? "" : now.gpu_names(worst->gpus) + ": ") + worst->message;
    for (const auto& unseen : now.sighting.extent.unchecked) {
      if (!contains(row.not_seen, unseen.subject)) row.not_seen.push_back(unseen.subject);
    }
    findings.adopt(now.sighting.extent.unchecked);
    rows.emplace_back(row, &machine);
  }
  std::ranges::stable_sort(rows, {}, [](const auto& row) {
    return std::pair(-static_cast<int>(row.first.verdict), row.first.least_share.value_or(1));
  });
  for (const auto& [host, machine] : rows) {
    comparison.hosts.push_back(host);
    for (const auto& finding : machine->findings.all())
      findings.adopt(finding, host.host, machine->now.gpu_names(finding.gpus));
  }
}

/// A name with no domain stands for that host in any.
void add_missing_hosts(const std::vector<std::string>& roster, Comparison& comparison, verdict::Findings& findings) {
  const auto first_part = [](const std::string& name) { return name.substr(0, name.find('.')); };
  std::set<std::string> names;
  std::set<std::string> first_parts;
  for (const auto& row : comparison.hosts) first_parts.insert(first_part(*names.insert(lower(row.host)).first));
  std::vector<std::string> missing;
  for (const auto& host : roster) {
    const auto name = lower(host);
    if (!first_parts.contains(name) && !names.contains(first_part(name)) && names.insert(name).second)
      missing.push_back(host);
  }
  if (missing.empty()) return;
  const char* cause = "it is in the roster, and has no report";
  findings.add(verdict::code.compare_missing, Severity::warn, {.hosts = missing}, cause);
  for (const auto& host : missing)
    comparison.hosts.push_back(
        {.host = host, .verdict = Verdict::incomplete, .own_verdict = Verdict::incomplete, .cause = cause});
  std::ranges::stable_sort(comparison.hosts, std::greater(), &ComparedHost::verdict);
}

}  // namespace

bool Machine::explains(std::string_view check, const std::vector<std::string>& gpus, Severity severity) const {
  return std::ranges::any_of(now.findings, [&](const Finding& finding) {
    return finding.check == check && finding.severity >= severity &&
           std::ranges::all_of(gpus, [&](const std::string& gpu) { return contains(finding.gpus, gpu); });
  });
}

Comparison compare_profiles(std::vector<Profile> profiles, std::vector<UnreadFile> errors,
                            const std::vector<std::string>& roster) {
  Comparison comparison;
  if (profiles.size() == 2) comparison.mode = ComparisonMode::pair;
  auto runs = runs_by_machine(std::move(profiles));
  const bool one_machine = runs.size() == 1 && runs[0].size() > 1;
  if (one_machine && runs[0].size() > 2) comparison.mode = ComparisonMode::drift;
  const auto past = history_of(runs);
  std::vector<Profile> tracked;
  std::vector<Machine> machines;
  for (auto& own : runs) {
    if (comparison.mode != ComparisonMode::fleet) tracked.insert(tracked.end(), own.begin(), own.end());
    machines.push_back(machine_of(std::move(own)));
  }
  if (past) add_past_findings(*past, machines);
  std::set<std::string> names;
  for (auto& machine : machines) {
    if (!names.insert(machine.now.host).second)
      machine.findings.add(verdict::code.compare_same_name, Severity::info, {},
                           "another report has this name and other GPUs, and counts as another machine");
  }
  if (!tracked.empty()) add_tracks(tracked, comparison);
  if (one_machine) find_drift(tracked, machines[0]);
  comparison.distributions = find_outliers(machines);
  find_odd_facts(machines);
  find_odd_hosts(machines);
  verdict::Findings findings;
  add_hosts(machines, comparison, findings);
  add_missing_hosts(roster, comparison, findings);
  for (const auto& error : errors)
    findings.add(verdict::code.compare_unreadable, Severity::warn, {.hosts = std::vector<std::string>{}},
                 error.path + ": " + error.message);
  comparison.errors = std::move(errors);
  comparison.judgement = findings.judgement();
  return comparison;
}

}  // namespace gpuvet::compare
