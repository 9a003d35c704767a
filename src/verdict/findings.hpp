#pragma once

#include "model/report.hpp"
#include "verdict/codes.hpp"

namespace gpuvet::verdict {

/// The findings that a cause takes in as its evidence, where the same GPU has them.
using Symptoms = std::vector<FindingKind>;

/// Gathers what the rules find.
class Findings {
 public:
/// What a waiver names becomes info, and explains nothing.
explicit Findings(std::vector<Waiver> waivers = {}) : waivers_(std::move(waivers)) {}

  

  /// Findings added from now on belong to this check, or to none, and to these GPUs.
Findings& about(std::string_view check, std::vector<std::string> gpus);
  /// The same, in a report on several hosts.
  Findings& on_hosts(std::vector<std::string> hosts, std::vector<std::string> gpus = {});

  void add(const FindingKind& kind, Severity severity, std::string message, Symptoms explains = {});
  /// Takes a finding of one host's own report.
  void adopt(Finding finding);

  /// Whether there is one with this code, and of this severity or worse.
  bool has(const FindingKind& kind, Severity least) const;

  bool is_waived(const FindingKind& kind) const { return waiver_of(kind) != nullptr; }

  /// As the rules gave them.
  std::vector<Finding> all() const;
  /// Each cause with its symptoms is one finding, and so is the same finding on several GPUs. The worst come first.
  std::vector<Finding> joined() const;

 private:
  struct Entry {
    Finding finding;
    Symptoms explains;
  };
  std::vector<Finding> with_symptoms() const;

  const Waiver* waiver_of(const FindingKind& kind) const;

std::vector<Waiver> waivers_;
std::optional<std::string> check_;
  std::vector<std::string> gpus_;
  std::optional<std::vector<std::string>> hosts_;
  std::vector<Entry> entries_;
};

/// The same finding on several GPUs or hosts becomes one. The worst come first.
std::vector<Finding> join_alike(const std::vector<Finding>& findings);

Verdict verdict_of(const std::vector<Finding>& findings);

}  // namespace gpuvet::verdict
