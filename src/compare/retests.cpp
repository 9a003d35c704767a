#include "compare/retests.hpp"
#include <algorithm>
#include "base/text.hpp"
#include "verdict/policy.hpp"

namespace gpuvet::compare {

namespace {

/// The GPU itself where it is still there, and otherwise the one that now has its address. Empty where there is
/// neither.
std::string successor(const std::string& id, const Profile& earlier, const Profile& later) {
  if (std::ranges::count(later.gpus, id, &ProfiledGpu::id) > 0) return id;
  const auto was = std::ranges::find(earlier.gpus, id, &ProfiledGpu::id);
  const auto address = was == earlier.gpus.end() ? id : was->pci;
  const auto now = std::ranges::find(later.gpus, address, &ProfiledGpu::pci);
  return address.empty() || now == later.gpus.end() ? "" : now->id;
}

bool sees_less(const Profile& earlier, const Profile& later, const std::string& gpu) {
  const auto hides = [&](const Unchecked& unseen) { return unseen.gpus.empty() || contains(unseen.gpus, gpu); };
  return std::ranges::any_of(later.unchecked, [&](const Unchecked& unseen) {
    const auto was_hidden = [&](const Unchecked& before) { return before.subject == unseen.subject && hides(before); };
    return hides(unseen) && !verdict::policy_of(unseen.subject).known() &&
           std::ranges::none_of(earlier.unchecked, was_hidden);
  });
}

/// `gpu` is as the later run calls it, and is absent for the whole machine.
bool repeats(const std::string& check, const Finding& finding, const Profile& earlier, const Profile& later,
             const std::optional<std::string>& gpu) {
  const auto& policy = verdict::policy_of(check);
  const auto ran = later.checks.find(check);
  if (ran == later.checks.end() || (gpu && !ran->second.empty() && !ran->second.contains(*gpu))) return false;
  if (policy.sustained && later.burn_seconds < earlier.burn_seconds) return false;
  if (!policy.measures && sees_less(earlier, later, gpu.value_or(""))) return false;
  // The burn level's other checks are those of the standard level.
  return later.level >= std::min(earlier.level, Level::standard) ||
         (!policy.measures && earlier.found_without_load.contains(finding.code));
}

}  // namespace

bool outlasts(Finding& finding, const Profile& found_in, const Profile& later) {
  // What only a load showed, or has no check of its own, needs all of that run again.
  std::vector<std::string> checks;
  if (finding.check &&
      (verdict::policy_of(*finding.check).measures || found_in.found_without_load.contains(finding.code))) {
    checks.push_back(*finding.check);
  } else {
    for (const auto& [check, gpus] : found_in.checks) checks.push_back(check);
  }
  const auto is_cleared = [&](const std::optional<std::string>& gpu) {
    return std::ranges::all_of(checks,
                               [&](const std::string& check) { return repeats(check, finding, found_in, later, gpu); });
  };
  const auto is_retested = [&](const std::string& id) { return is_cleared(successor(id, found_in, later)); };
  if (finding.gpus.empty()) return !is_cleared(std::nullopt);
  // A link needs both of its ends in one run.
  if (finding.check && verdict::policy_of(*finding.check).figures != verdict::Figures::one_gpu)
    return !std::ranges::all_of(finding.gpus, is_retested);
  std::erase_if(finding.gpus, is_retested);
  return !finding.gpus.empty();
}

}  // namespace gpuvet::compare
