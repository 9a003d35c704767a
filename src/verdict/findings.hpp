#pragma once

#include "model/report.hpp"
#include "verdict/codes.hpp"
#include "verdict/unchecked_list.hpp"

namespace gpuvet::verdict {

/// The findings that a cause takes in as its evidence, where the same GPU has them.
using Symptoms = std::vector<FindingKind>;

/// Gathers what the rules find.
class Findings {
 public:
  /// What a waiver names becomes info, and explains nothing.
  explicit Findings(std::vector<Waiver> waivers = {}) : waivers_(std::move(waivers)) {}

  /// Findings added from now on belong to this check, or to none, and to these GPUs and parts.
  Findings& about(std::string_view check, std::vector<std::string> gpus, std::vector<std::string> parts = {});
  /// The same, in a report on several hosts.
  Findings& on_hosts(std::vector<std::string> hosts, std::vector<std::string> gpus = {});

  /// `remedy`: where this cause needs another than the usual one of its kind.
  void add(const FindingKind& kind, Severity severity, std::string message, Symptoms explains = {},
           std::optional<Remedy> remedy = {});
  /// For the finding that was just added, where it can be more exact than the meaning of its kind.
  void retitle(std::string title) { entries_.back().finding.title = std::move(title); }
  /// The third outcome of a rule, beside good and bad.
  void not_seen(std::string subject, std::string reason) {
    unchecked_.add({std::move(subject), gpus_, std::move(reason)});
  }
  const std::vector<Unchecked>& unchecked() const { return unchecked_.all(); }
  /// Takes a finding of another report.
  void adopt(Finding finding);

  /// Whether there is one with this code, and of this severity or worse.
  bool has(const FindingKind& kind, Severity least) const;

  bool is_waived(const FindingKind& kind) const { return !kind.blocks && waiver_of(kind.code) != nullptr; }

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

  const Waiver* waiver_of(std::string_view name) const;
  void keep(Finding finding, Symptoms explains);

  std::vector<Waiver> waivers_;
  std::optional<std::string> check_;
  std::vector<std::string> gpus_, parts_;
  UncheckedList unchecked_;
  std::optional<std::vector<std::string>> hosts_;
  std::vector<Entry> entries_;
};

/// The same finding on several GPUs or hosts becomes one. The worst come first.
std::vector<Finding> join_alike(const std::vector<Finding>& findings);

/// By the verdict that each gives, and then causes before symptoms.
void put_worst_first(std::vector<Finding>& findings);

Verdict verdict_of(const std::vector<Finding>& findings);
/// The heaviest among the warnings and failures.
Remedy remedy_of(const std::vector<Finding>& findings);

}  // namespace gpuvet::verdict
