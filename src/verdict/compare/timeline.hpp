// Has it become worse? `--baseline`, `compare` and `history` all ask this here, so the same runs get the same verdict.
//
// A baseline is a timeline of two runs, and `compare` makes one of all runs of a machine. A history has one value for
// each day, which is that day's best. Where the three must differ, TimelineRules names the difference.
#pragma once

#include <span>

#include "verdict/core/findings.hpp"

namespace gpuvet::verdict {

struct TimelineRules {
  /// The finding for a rate that has fallen.
  FindingKind slower;
  /// How many of the latest values must all be low.
  std::size_t confirming_values = 1;
  /// The memory of a virtual machine is a setting.
  bool host_is_virtual = false;
};

/// The user chose these runs, so the latest one counts by itself.
constexpr TimelineRules baseline_rules{code.baseline_slower}, compare_rules{code.compare_drift};
/// A history collects runs unattended, and forgives one slow day, which may have been someone else's work.
constexpr TimelineRules history_rules{code.history_drift, 2};

/// A rate or a capacity, from its earlier level to its present one.
struct Change {
  Subject subject;
  Trend trend;
  /// Null for a change that was loaded from a history.
  const Measurement* latest = nullptr;
};

/// `series` describes the values, which are in time order. Empty where there are too few to compare.
std::optional<Trend> level_change(const Measurement& series, std::span<const double> values,
                                  const TimelineRules& rules);

/// The measurements of several runs of one machine. It keeps pointers to them.
class Timeline {
 public:
  /// Runs come oldest first.
  explicit Timeline(const std::vector<std::span<const Measurement>>& runs);
  /// Those of the rates and capacities that were measured more than once.
  std::vector<Change> changes(const TimelineRules& rules) const;

 private:
  /// For each thing that was measured, its measurements in time order.
  std::vector<std::vector<const Measurement*>> series_;
};

/// Adds a finding for each check that has become worse on some part. Returns the status of each change.
std::vector<Status> judge_changes(const std::vector<Change>& changes, const TimelineRules& rules, Findings& findings);

enum class Presence {
  here,
  /// Something else stands at its address, or the addresses have changed, as they can with the firmware.
  replaced,
  /// It is missing, but the later run could not see every device.
  unseen,
  gone,
};

/// What has become of a device of the `earlier` run in the `later` one.
Presence presence_of(const Device& device, const Situation& earlier, const Situation& later);
/// A job needs every GPU and every port that was active. It may never have used a drive.
inline Severity severity_of_loss(bool is_gpu, std::optional<bool> up) {
  return is_gpu || up.value_or(false) ? Severity::fail : Severity::warn;
}

/// For runs with the same host name. Images often give every machine one name, so the GPUs decide.
bool could_be_one_machine(const Situation& one, const Situation& other);

/// Whether the run claims to have started later than now. Its host's clock was then wrong, and nothing says whether it
/// came before or after the runs with a plausible date.
bool is_in_the_future(double started);

}  // namespace gpuvet::verdict
