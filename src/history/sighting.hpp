// What a history keeps of one run. Member names are stored.
#pragma once

#include "model/extent.hpp"
#include "model/report.hpp"

namespace gpuvet::history {

GPUVET_ENUM(PartKind, gpu, port, drive)

/// A part that was there.
struct Seat {
  PartKind kind = PartKind::gpu;
  /// A GPU that is on the bus, and that the driver does not show, goes by its address.
  std::string id, label, pci;
  /// Of a port: whether it is active, and how often it has gone down since boot.
  std::optional<bool> up;
  std::optional<std::int64_t> downs;
  GPUVET_FIELDS(kind, id, label, pci, up, downs)
};

/// A finding that blames hardware, for one of its parts.
struct Fault {
  std::string part, code, title;
  bool of_gpu = false;
  /// Info for a line of the kernel log that has grown old.
  Severity severity = Severity::warn;
  Remedy remedy = Remedy::none;
  std::optional<std::string> check;
  /// The uptime at its line of the kernel log, which no change of the clock moves.
  std::optional<double> logged_at;
  GPUVET_FIELDS(part, code, title, of_gpu, severity, remedy, check, logged_at)
};

/// It seldom changes, so thousands of runs share one.
struct Situation {
  /// Empty where it is not known.
  std::string boot;
  std::vector<Seat> seats;
  /// Whether what is not in `seats` is not there, and not just hidden.
  bool has_all_gpus = false, has_all_parts = false;
  std::vector<Fault> faults;
  GPUVET_FIELDS(boot, seats, has_all_gpus, has_all_parts, faults)
};

/// A value that is followed from day to day.
struct Observed {
  std::string part;
  bool of_gpu = true;
  TrendKind kind = TrendKind::figure;
  std::string name, unit;
  double value = 0;
  /// See Trend.
  double least_share = 0;
  /// Of a count that starts again at each boot.
  bool since_boot = false;

  bool is_count() const { return kind == TrendKind::corrected_errors || kind == TrendKind::remapped_rows; }
};

/// Of a host's latest run alone.
struct Outcome {
  /// Those that need action.
  std::vector<Finding> findings;
  std::vector<Unchecked> unchecked;
  GPUVET_FIELDS(findings, unchecked)
};

struct Sighting {
  /// By the host's own clock, in seconds since 1970. Absent for a drill, and for a report with no time.
  std::optional<double> started;
  double seconds = 0;
  /// Where it is not known, the host counts as booted in 1970.
  double uptime = 0;
  Situation situation;
  Extent extent;
  std::vector<Observed> readings;
  Outcome outcome;
};

/// Whether the measured figures go into `readings`.
enum class Figures { keep, leave };

/// Of a judged report.
Sighting sighting_of(const Report& report, Figures figures = Figures::keep);

}  // namespace gpuvet::history
