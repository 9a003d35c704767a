#include "verdict/rules/time/port_drops.hpp"
#include <algorithm>

namespace gpuvet::verdict {

void PortDrops::add(const Run& run, const Device& port) {
  if (port.kind != PartKind::port || (!last_.label.empty() && last_.label != port.label)) return;
  // A reboot takes every port down, and sets its counter to zero.
  if (last_run_.situation != nullptr && last_run_.situation->boot == run.situation->boot) {
    const auto rise = port.downs && last_.downs ? std::max<std::int64_t>(0, *port.downs - *last_.downs) : 0;
    const bool fell = last_.up.value_or(false) && !port.up.value_or(true);
    // Between runs that lie days apart, they are taken to be spread evenly.
    if (rise > 0 || fell)
      drops_.push_back({run.time, static_cast<double>(rise) / std::max(1.0, (run.time - last_run_.time) / day_seconds),
                        fell ? 1.0 : 0.0});
  }
  last_run_ = run;
  last_ = port;
}

std::optional<Trend> PortDrops::worst_day(const HostView& view) const {
  Trend trend{.kind = TrendKind::link_drops};
  Drops day;
  const auto recent = std::ranges::lower_bound(drops_, view.now - trend_days * day_seconds, {}, &Drops::time);
  for (auto first = recent, last = recent; last != drops_.end(); ++last) {
    day = {0, day.counted + last->counted, day.seen + last->seen};
    for (; first->time < last->time - day_seconds; ++first)
      day = {0, day.counted - first->counted, day.seen - first->seen};
    if (std::max(day.counted, day.seen) <= trend.now) continue;
    trend.now = std::max(day.counted, day.seen);
    trend.since = view.date(first->time);
  }
  return trend.now > 0 ? std::optional(trend) : std::nullopt;
}

}  // namespace gpuvet::verdict
