#include "doctor/rules/causes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace gpuvet::doctor {

std::string copy_text(const LibraryCopy& copy) {
  return fmt::format("{} ({}{})", copy.path, copy.version.known() ? *copy.version + ", " : "", route_text(copy.via));
}

Severity Causes::most_for(const std::string& package) const {
  const UsedPackage& used = *facts_.package(package);
  if (used.gpu_optional && facts_.gpus.empty()) return Severity::info;
  // What was seen to run weighs more than a prediction.
  return used.gpu_optional || (used.trial && used.trial->passed) ? Severity::warn : Severity::fail;
}

void Causes::add(Symptom symptom) {
  auto most = symptom.packages.empty() ? Severity::fail : Severity::info;
  for (const auto& package : symptom.packages) most = std::max(most, most_for(package));
  symptom.severity = std::min(symptom.severity, most);
  const auto known = std::ranges::find_if(causes_, [&](const Cause& any) {
    return any.first.kind == symptom.kind && any.first.cause == symptom.cause &&
           (!symptom.cause.empty() || any.first.message == symptom.message);
  });
  if (known == causes_.end()) return causes_.push_back({std::move(symptom), {}});
  auto packages = known->first.packages;
  for (const auto& package : symptom.packages) {
    if (!contains(packages, package)) packages.push_back(package);
  }
  // The worst speaks for all.
  if (symptom.severity > known->first.severity) std::swap(symptom, known->first);
  known->first.packages = packages;
  if (!symptom.subject.empty() && symptom.subject != known->first.subject && !contains(known->others, symptom.subject))
    known->others.push_back(symptom.subject);
}

bool Causes::blames(const FindingKind& kind, const std::string& package) const {
  return std::ranges::any_of(causes_, [&](const Cause& any) {
    return any.first.kind == kind && any.first.severity > Severity::info && contains(any.first.packages, package);
  });
}

void Causes::add_to(verdict::Findings& findings) const {
  for (const auto& [first, others] : causes_) {
    constexpr std::size_t most_named = 6;
    auto named = others;
    if (named.size() > most_named) {
      named.resize(most_named);
      named.back() = fmt::format("and {} more", others.size() - most_named + 1);
    }
    const auto& [text, command] = first.advice;
    findings.add(first.kind, first.severity, {.parts = first.packages},
                 {first.message, named.empty() ? "" : fmt::format("likewise {}", fmt::join(named, ", "))},
                 {.title = first.title, .command = command, .action = command.empty() ? text : text + "\n" + command});
  }
}

}  // namespace gpuvet::doctor
