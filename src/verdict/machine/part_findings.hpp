#pragma once

#include "verdict/rules.hpp"

namespace gpuvet::verdict {

/// Gathers findings on parts of the host. The same words on several parts become one finding, which blames no GPU.
class PartFindings {
 public:
  void add(const std::string& part, const FindingKind& kind, Severity severity, const std::string& words,
           std::optional<Remedy> remedy = {});
  void not_seen(const std::string& part, const std::string& subject, const std::string& reason);
  void hand_to(Findings& findings, std::string_view check) const;

 private:
  struct Found {
    FindingKind kind;
    Severity severity;
    std::string words;
    std::optional<Remedy> remedy;
    std::vector<std::string> parts;
  };
  std::vector<Found> found_;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> unseen_;
};

/// "3 time(s), last at 2030-01-31T12:00:00Z".
std::string occurrence(const KernelEvent& event);

inline bool is_current(const KernelEvent& event) {
  return event.count_under_load > 0 || event.age_seconds <= recent_seconds;
}

std::vector<KernelEvent> events_of(const Node& node, KernelEventKind kind);

/// The first link between a device and the CPU that is slower or narrower than both of its ends allow, in words.
/// Empty where there is none, or the bridges are a virtual machine's.
std::string degraded_link(const Node& node, const std::string& address);

}  // namespace gpuvet::verdict
