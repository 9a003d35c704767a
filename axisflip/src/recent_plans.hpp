// A small cache of plans, for programs that repeat their shapes.
#pragma once

#include "planner.hpp"

namespace axisflip::detail {

/// One thread's last few schedules. Programs repeat their shapes, and planning costs more than a launch.
class RecentPlans {
 public:
  /// The schedule lasts until the next call.
  const Schedule& get(const Problem& problem, const Setting& setting) {
    for (const auto& entry : entries_) {
      if (is_same(entry.problem, problem) && entry.setting == setting) return entry.schedule;
    }
    auto& entry = entries_[misses_++ % entries_.size()];
    plan_schedule(problem, setting, entry.schedule);
    entry.problem = problem;
    entry.setting = setting;
    return entry.schedule;
  }

 private:
  struct Entry {
    Setting setting;
    Problem problem;
    Schedule schedule;
  };
  std::array<Entry, 16> entries_{};
  std::size_t misses_ = 0;
};

}  // namespace axisflip::detail
