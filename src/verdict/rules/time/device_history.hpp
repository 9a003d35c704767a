// Works up what a history has stored into the past of each part: its episodes, and the trends of its measurements.
#pragma once

#include "model/run_summary.hpp"

namespace gpuvet::verdict {

constexpr double day_seconds = 24 * 3600;

/// Its time is the history's own, which never runs backwards on a host.
struct Run {
  const std::string* host = nullptr;
  double time = 0, uptime = 0;
  const Situation* situation = nullptr;
  const Extent* extent = nullptr;
};

/// The runs of one boot on one day: the first value, the last, the least and the most.
struct Day {
  std::int64_t boot = 0;
  double first_time = 0, first = 0, last_time = 0, last = 0, least = 0, most = 0;
};

/// A GPU is known by its UUID on any host, and any other part by its host and name.
using PartKey = std::pair<std::string, std::string>;

inline PartKey key_of(const std::string& host, const std::string& part) {
  return {Device::is_uuid(part) ? "" : host, part};
}

/// The host that is asked about.
struct HostView {
  /// As stored. Of machines that share a name, each but the first has a line feed and more after it.
  std::string host;
  /// The time of its latest run, and how far that is ahead of its clock.
  double now = 0, ahead = 0;
  std::map<PartKey, double> cleared;

  std::string date(double time) const;
  double cleared_at(const PartKey& part) const { return cleared.contains(part) ? cleared.at(part) : -1; }
};

/// The name of a stored host, as people know it.
inline std::string host_name(const std::string& stored) { return stored.substr(0, stored.find('\n')); }

/// Follows each part through the runs, oldest first, of all hosts that have had one of this host's GPUs.
/// It gives the parts that are on this host now, or have left a slot of it empty.
std::vector<PartPast> follow_parts(const std::vector<Run>& runs, const HostView& view);

/// What a series has done, from its days in order. Empty where there is nothing to say.
std::optional<Trend> trend_of(const Measurement& series, const std::vector<Day>& days, const HostView& view);

}  // namespace gpuvet::verdict
