#include "verdict/findings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace gpuvet::verdict {

namespace {

/// These say that something is slow, stuck or less than it was. Any other finding that is as grave may say why.
bool is_symptom(const Finding& finding) {
  static constexpr std::array symptoms{
      code.run_hang,         code.run_crash,        code.run_not_tested,   code.gpu_error,     code.gpu_recovery,
      code.cuda_unavailable, code.fabric_not_ready, code.nvlink_down,      code.memory_slow,   code.compute_slow,
      code.burn_sagging,     code.link_slow,        code.peer_slow,        code.peer_hang,     code.peer_error,
      code.collective_slow,  code.collective_hang,  code.collective_error, code.order_count,   code.order_floor,
      code.order_pcie,       code.order_nvlinks,    code.baseline_slower,  code.baseline_link, code.baseline_missing,
      code.compare_slow,     code.compare_drift,    code.history_returned, code.history_gone};
  return std::ranges::count(symptoms, finding.code, &FindingKind::code) > 0;
}

Verdict verdict_for(const Finding& finding) {
  if (finding.severity != Severity::warn) return finding.severity == Severity::fail ? Verdict::fail : Verdict::pass;
  // A node of a cluster may have run a newer gpuvet, with codes that this one lacks.
  const FindingKind* kind = find_code(finding.code);
  return kind != nullptr && kind->blocks ? Verdict::incomplete : Verdict::warn;
}

}  // namespace

Findings& Findings::about(std::string_view check, std::vector<std::string> gpus, std::vector<std::string> parts) {
  parts_ = std::move(parts);
  check_ = check.empty() ? std::nullopt : std::optional<std::string>(check);
  gpus_ = std::move(gpus);
  return *this;
}

Findings& Findings::on_hosts(std::vector<std::string> hosts, std::vector<std::string> gpus) {
  hosts_ = std::move(hosts);
  return about({}, std::move(gpus));
}

const Waiver* Findings::waiver_of(std::string_view name) const {
  const auto waiver = std::ranges::find(waivers_, name, &Waiver::code);
  return waiver == waivers_.end() ? nullptr : &*waiver;
}

void Findings::keep(Finding finding, Symptoms explains) {
  if (const FindingKind* kind = find_code(finding.code);
      kind != nullptr && is_waived(*kind) && finding.severity != Severity::info) {
    finding.severity = Severity::info;
    finding.waived = waiver_of(finding.code)->reason;
    explains.clear();
  }
  if (finding.severity == Severity::info) finding.remedy = Remedy::none;
  finding.hosts = hosts_;
  entries_.push_back({std::move(finding), std::move(explains)});
}

void Findings::add(const FindingKind& kind, Severity severity, std::string message, Symptoms explains,
                   std::optional<Remedy> remedy) {
  keep({.code = std::string(kind.code),
        .severity = severity,
        .gpus = gpus_,
        .parts = parts_,
        .title = std::string(kind.meaning),
        .message = std::move(message),
        .action = std::string(kind.action),
        .remedy = remedy.value_or(kind.remedy),
        .check = check_},
       std::move(explains));
}

void Findings::adopt(Finding finding) {
  // Release 0.1.0 stored no remedy.
  const FindingKind* kind = find_code(finding.code);
  if (finding.remedy == Remedy::none) finding.remedy = kind != nullptr ? kind->remedy : Remedy::retest;
  if (finding.title.empty()) finding.title = kind != nullptr ? kind->meaning : finding.code;
  keep(std::move(finding), {});
}

bool Findings::has(const FindingKind& kind, Severity least) const {
  return std::ranges::any_of(
      entries_, [&](const Entry& entry) { return entry.finding.code == kind.code && entry.finding.severity >= least; });
}

std::vector<Finding> Findings::all() const {
  std::vector<Finding> findings(entries_.size());
  std::ranges::transform(entries_, findings.begin(), &Entry::finding);
  return findings;
}

std::vector<Finding> Findings::with_symptoms() const {
  auto findings = all();
  std::vector<bool> absorbed(findings.size());
  std::vector<std::string> symptoms(findings.size());
  for (std::size_t cause = 0; cause < findings.size(); ++cause) {
    auto explains = entries_[cause].explains;
    for (std::size_t other = 0; !explains.empty() && !absorbed[cause] && other < findings.size(); ++other) {
      const auto& symptom = findings[other];
      if (other == cause || absorbed[other] || symptom.waived || symptom.gpus != findings[cause].gpus ||
          std::ranges::count(explains, symptom.code, &FindingKind::code) == 0)
        continue;
      absorbed[other] = true;
      // A cause that was only info has no remedy of its own. Otherwise its own stands, as a setting stays a setting,
      // unless the driver or a like finding asks for more.
      if (findings[cause].severity == Severity::info || symptom.code == findings[cause].code ||
          symptom.code == code.gpu_recovery.code)
        findings[cause].remedy = std::max(findings[cause].remedy, symptom.remedy);
      findings[cause].severity = std::max(findings[cause].severity, symptom.severity);
      explains.insert(explains.end(), entries_[other].explains.begin(), entries_[other].explains.end());
      symptoms[cause] += "; " + symptom.message + symptoms[other];
    }
  }
  std::vector<Finding> kept;
  for (std::size_t place = 0; place < findings.size(); ++place) {
    if (absorbed[place]) continue;
    kept.push_back(findings[place]);
    if (!symptoms[place].empty()) kept.back().message += std::string(symptoms_mark) + symptoms[place].substr(2);
  }
  return kept;
}

std::vector<Finding> Findings::joined() const { return join_alike(with_symptoms()); }

std::vector<Finding> join_alike(const std::vector<Finding>& findings) {
  std::vector<Finding> merged;
  std::map<std::tuple<std::string, Severity, std::string>, std::size_t> places;
  std::set<std::pair<std::size_t, std::string_view>> gpus, parts, hosts;
  for (const auto& finding : findings) {
    const auto [entry, is_new] = places.try_emplace({finding.code, finding.severity, finding.message}, merged.size());
    if (is_new) merged.push_back(finding);
    const auto extend = [place = entry->second, fresh = is_new](auto& seen, auto& names, const auto& more) {
      for (const auto& name : more) {
        if (seen.emplace(place, name).second && !fresh) names.push_back(name);
      }
    };
    extend(gpus, merged[entry->second].gpus, finding.gpus);
    extend(parts, merged[entry->second].parts, finding.parts);
    merged[entry->second].remedy = std::max(merged[entry->second].remedy, finding.remedy);
    if (finding.hosts) extend(hosts, *merged[entry->second].hosts, *finding.hosts);
  }
  put_worst_first(merged);
  return merged;
}

void put_worst_first(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    // Whoever reads only the first must learn that this part is not to be tried again.
    return std::tuple(verdict_for(finding), finding.code == code.history_offender.code,
                      finding.severity != Severity::info && !is_symptom(finding));
  });
}

Remedy remedy_of(const std::vector<Finding>& findings) {
  auto heaviest = Remedy::none;
  for (const auto& finding : findings) heaviest = std::max(heaviest, finding.remedy);
  return heaviest;
}

Verdict verdict_of(const std::vector<Finding>& findings) {
  auto verdict = Verdict::pass;
  for (const auto& finding : findings) verdict = std::max(verdict, verdict_for(finding));
  return verdict;
}

}  // namespace gpuvet::verdict
