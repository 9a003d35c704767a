#include "render/html/clock_bands.hpp"
#include <algorithm>
#include "base/text.hpp"
#include "model/gpu.hpp"

namespace gpuvet::render {

namespace {

struct Reason {
  ClockEvent event;
  const char *label, *tone;
};

// A GPU under full load sits at its power limit by design.
constexpr Reason band_reasons[] = {{ClockEvent::sw_power_cap, "power limit (normal)", ""},
                                   {ClockEvent::application_clocks, "clock setting", ""},
                                   {ClockEvent::sync_boost, "sync boost", ""},
                                   {ClockEvent::display_clock, "display clock", ""},
                                   {ClockEvent::sw_thermal, "heat, by the driver", "warn"},
                                   {ClockEvent::hw_thermal, "heat, by hardware", "fail"},
                                   {ClockEvent::hw_slowdown, "hardware slowdown", "fail"},
                                   {ClockEvent::hw_power_brake, "power brake", "fail"}};

}  // namespace

Markup clock_bands(const Series& events, const std::string& subject) {
  constexpr double left = 120, width = 230;
  constexpr int row_height = 16;
  const auto count = std::min(events.x.size(), events.y.size());
  if (count == 0) return {};
  const double seconds = std::max(events.x[count - 1], 0.01);
  const auto place = [&](std::size_t at) {
    return left + width * std::clamp(events.x[std::min(at, count - 1)] / seconds, 0.0, 1.0);
  };
  Markup rows;
  int top = 0;
  for (const auto& reason : band_reasons) {
    const auto is_on = [&](std::size_t at) {
      return at < count &&
             (static_cast<unsigned>(std::clamp(events.y[at], 0.0, 65535.0)) >> static_cast<unsigned>(reason.event) &
              1U) != 0;
    };
    Markup bands;
    for (std::size_t at = 0; at < count; ++at) {
      const auto start = at;
      while (is_on(at)) ++at;
      if (at > start)
        bands += html(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="11"/>)", reason.tone, place(start),
                      top + 2, std::max(2.0, place(at) - place(start)));
    }
    if (bands.empty()) continue;
    rows += html(R"(<text x="0" y="{}">{}</text>{})", top + 11, reason.label, bands);
    top += row_height;
  }
  const auto caption = (subject.empty() ? "" : subject + ", ") + "what held the clock down";
  if (rows.empty()) return html("<figure><figcaption>{}</figcaption><small>Nothing did.</small></figure>", caption);
  return html(
      R"(<figure><figcaption>{0}</figcaption><svg class="bands" viewBox="0 0 356 {1}" role="img" aria-label="{0}">{2}<path class="axis" d="M120 {3}H350"/><text x="120" y="{4}">0</text><text x="350" y="{4}" text-anchor="end">{5} s</text></svg></figure>)",
      caption, top + 18, rows, top + 1, top + 14, figure(seconds));
}

}  // namespace gpuvet::render
