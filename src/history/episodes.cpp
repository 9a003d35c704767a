#include "history/episodes.hpp"
#include <algorithm>
#include <cmath>
#include <set>
#include "base/text.hpp"
#include "history/port_drops.hpp"
#include "verdict/rules/time/retests.hpp"

namespace gpuvet::history {

namespace {

// NVSentinel takes the lines of a grave Xid for one burst until three hours pass without one.
constexpr double burst_seconds = 3 * 3600;
// Two runs place one line of the log within this of each other.
constexpr double same_line_seconds = 5;

struct Spell {
  Fault fault;
  /// The last run that had it.
  Run run;
  /// `moment` is that of its latest line in the log, or else of that run.
  double first = 0, moment = 0;
  /// The uptime at that line.
  double line = 0;
  bool open = true;
};

struct Trail {
  Seat seat;
  /// The last run that had it in a seat, or blamed it.
  Run seen;
  std::vector<Spell> spells;
  PortDrops drops;
  std::string days = std::string(timeline_days, day_mark::unseen);
};

bool is_other_boot(const Run& one, const Run& other) {
  return one.situation->boot != other.situation->boot && !one.situation->boot.empty() && !other.situation->boot.empty();
}

class Follower {
 public:
  explicit Follower(const Viewpoint& view) : view_(view) {}

  void add(const Run& run) {
    for (const auto& seat : run.situation->seats) add_seat(run, seat);
    for (const auto& fault : run.situation->faults) add_fault(run, fault);
    for (auto& [key, trail] : trails_) {
      for (auto& spell : trail.spells) spell.open = spell.open && outlasts(key, spell, run);
    }
    if (*run.host != view_.host) return;
    if (run.situation->has_all_gpus) all_gpus_ = run;
    if (run.situation->has_all_parts) all_parts_ = run;
  }

  std::vector<PartPast> parts() const {
    std::vector<PartPast> parts;
    for (const auto& [key, trail] : trails_) {
      const auto place = place_of(key, trail);
      if (place == Place::elsewhere) continue;
      auto& part = parts.emplace_back(PartPast{.id = key.second,
                                               .label = trail.seat.label,
                                               .pci = trail.seat.pci,
                                               .is_gpu = trail.seat.kind == PartKind::gpu,
                                               .days = trail.days});
      for (const auto& [fault, run, first, moment, line, open] : trail.spells)
        part.episodes.push_back({fault.code, fault.title, *run.host, view_.date(first),
                                 view_.date(fault.logged_at ? moment : run.time), fault.severity, fault.remedy,
                                 std::round((view_.now - first) / day_seconds * 100) / 100, fault.logged_at.has_value(),
                                 open});
      if (const auto drops = trail.drops.worst_day(view_)) part.trends.push_back(*drops);
      if (place == Place::gone) part.gone_since = view_.date(trail.seen.time);
      if (view_.cleared.contains(key)) part.cleared = view_.date(view_.cleared.at(key));
    }
    std::ranges::stable_sort(
        parts, {}, [](const PartPast& part) { return std::tuple(!part.is_gpu, part.label.size(), part.label); });
    return parts;
  }

 private:
  enum class Place { here, gone, elsewhere };

  /// A GPU that is lost, or hidden, has only its address. It is the one that was last there.
  PartKey resolve(const Run& run, const std::string& part) const {
    const auto known = seated_.find({*run.host, part});
    return key_of(*run.host, known == seated_.end() ? part : known->second);
  }

  void mark(Trail& trail, double time, char letter) const {
    const auto days_ago = static_cast<int>(std::floor((view_.now - view_.ahead) / day_seconds) -
                                           std::floor((time - view_.ahead) / day_seconds));
    if (days_ago < 0 || days_ago >= timeline_days) return;
    char& day = trail.days[timeline_days - 1 - days_ago];
    day = day == day_mark::unseen ? letter : std::max(day, letter);
  }

  void add_seat(const Run& run, const Seat& seat) {
    const bool named = seat.id != seat.pci;
    if (seat.kind == PartKind::gpu && named) {
      seated_[{*run.host, seat.pci}] = seat.id;
      // It was known by its address alone until now.
      if (auto stranger = trails_.extract(key_of(*run.host, seat.pci));
          stranger && !trails_.contains(key_of(*run.host, seat.id)))
        trails_[key_of(*run.host, seat.id)] = std::move(stranger.mapped());
    }
    const auto key = resolve(run, seat.id);
    auto& trail = trails_[key];
    if (named || trail.seat.id.empty()) trail.seat = seat;
    trail.seen = run;
    if (run.time > view_.cleared_at(key)) trail.drops.add(run, seat);
    const auto has_it = [&](const auto& check) { return contains(check.second, seat.id); };
    if (run.time > view_.now - timeline_days * day_seconds &&
        (seat.kind != PartKind::gpu || std::ranges::any_of(run.extent->checks, has_it)))
      mark(trail, run.time, day_mark::well);
  }

  void add_fault(const Run& run, const Fault& fault) {
    const auto key = fault.of_gpu ? resolve(run, fault.part) : key_of(*run.host, fault.part);
    const double moment = run.time - (run.uptime - fault.logged_at.value_or(run.uptime));
    if (moment <= view_.cleared_at(key)) return;
    auto& trail = trails_[key];
    if (trail.seat.id.empty()) {
      trail.seat = {fault.of_gpu ? PartKind::gpu : PartKind::drive, fault.part, fault.part};
      trail.seen = run;
    }
    mark(trail, moment, fault.severity == Severity::fail ? day_mark::failed : day_mark::warned);
    const auto last = std::ranges::find(trail.spells.rbegin(), trail.spells.rend(), fault.code,
                                        [](const Spell& spell) { return spell.fault.code; });
    const bool counts = fault.severity != Severity::info;
    if (last == trail.spells.rend() || is_new(*last, run, fault, moment)) {
      if (last != trail.spells.rend()) last->open = false;
      trail.spells.push_back({fault, run, moment, moment, fault.logged_at.value_or(0), counts});
      return;
    }
    if (counts && (fault.severity >= last->fault.severity || run.extent->level >= last->run.extent->level))
      last->fault = fault;
    // What a deeper run found still needs a run as deep.
    const auto* extent =
        run.extent->level < last->run.extent->level && !contains(last->run.extent->found_without_load, fault.code)
            ? last->run.extent
            : run.extent;
    last->open = counts || (last->open && last->run.time == run.time);
    last->run = run;
    last->run.extent = extent;
    last->moment = std::max(last->moment, moment);
    last->line = std::max(last->line, fault.logged_at.value_or(0));
  }

  static bool is_new(const Spell& last, const Run& run, const Fault& fault, double moment) {
    if (is_other_boot(last.run, run)) return true;
    if (!fault.logged_at || !last.fault.logged_at)
      return !last.open && fault.severity != Severity::info && (!fault.logged_at || moment > last.run.time);
    // By uptime, which holds still where the clock is set.
    return *fault.logged_at - last.line >
           (last.open || last.fault.severity == Severity::info ? burst_seconds : same_line_seconds);
  }

  static bool outlasts(const PartKey& key, const Spell& spell, const Run& run) {
    const bool has_it = *run.host == *spell.run.host ||
                        (key.first.empty() && std::ranges::count(run.extent->gpus, key.second, &Slot::id) > 0);
    if (!has_it || run.time == spell.run.time) return true;
    if (spell.fault.logged_at && is_other_boot(spell.run, run)) return false;
    Finding finding{.code = spell.fault.code, .check = spell.fault.check};
    if (spell.fault.of_gpu) finding.gpus = {spell.fault.part};
    return verdict::outlasts(finding, *spell.run.extent, *run.extent);
  }

  Place place_of(const PartKey& key, const Trail& trail) const {
    if (*trail.seen.host != view_.host) return Place::elsewhere;
    const auto& later = trail.seat.kind == PartKind::gpu ? all_gpus_ : all_parts_;
    if (!later || later->time <= trail.seen.time || trail.seat.pci.empty()) return Place::here;
    const auto like = [&](const Run& run) {
      std::set<std::string> addresses;
      for (const auto& seat : run.situation->seats) {
        if (seat.kind == trail.seat.kind) addresses.insert(seat.pci);
      }
      return addresses;
    };
    // Addresses change with the firmware, and a part may have been swapped for another.
    const bool left_a_gap = !like(*later).contains(trail.seat.pci) && like(*later).size() < like(trail.seen).size();
    return left_a_gap && trail.seen.time > view_.cleared_at(key) ? Place::gone : Place::elsewhere;
  }

  const Viewpoint& view_;
  std::map<PartKey, Trail> trails_;
  /// By host and address.
  std::map<PartKey, std::string> seated_;
  std::optional<Run> all_gpus_, all_parts_;
};

}  // namespace

std::string Viewpoint::date(double time) const { return time_text(time - ahead); }

std::vector<PartPast> follow_parts(const std::vector<Run>& runs, const Viewpoint& view) {
  Follower follower(view);
  for (const auto& run : runs) follower.add(run);
  return follower.parts();
}

}  // namespace gpuvet::history
