// Several reports, compared.
#pragma once

#include "model/report.hpp"

namespace gpuvet {

/// pair: two reports. drift: more, of one machine. fleet: anything else.
GPUVET_ENUM(ComparisonMode, pair, drift, fleet)

struct ComparedHost {
  std::string host;
  /// With what the comparison found, and as its own reports gave it.
  Verdict verdict = Verdict::pass, own_verdict = Verdict::pass;
  std::string model, driver, started;
  int gpus = 0;
  /// Its slowest check on any GPU, over the median of like hardware.
  std::optional<double> least_share;
  /// Its worst finding.
  std::string cause;
  /// The subjects that its latest run could not see.
  std::vector<std::string> not_seen;
  GPUVET_FIELDS(host, verdict, own_verdict, model, driver, started, gpus, least_share, cause, not_seen)
};

/// One figure over like hardware. `bins` part the range from `least` to `most` evenly.
struct Distribution {
  std::string group, check, metric, unit;
  std::int64_t count = 0;
  double median = 0, mad = 0, least = 0, most = 0;
  std::vector<std::int64_t> bins;
  GPUVET_FIELDS(group, check, metric, unit, count, median, mad, least, most, bins)
};

struct ComparedRun {
  std::string host, started;
  Verdict verdict = Verdict::pass;
  GPUVET_FIELDS(host, started, verdict)
};

/// A figure, or a fact that differs, in each of `runs`.
struct FigureTrack {
  std::string check, metric, unit, gpu;
  std::vector<Real> values;
  GPUVET_FIELDS(check, metric, unit, gpu, values)
};
struct FactTrack {
  std::string fact, gpu;
  std::vector<Text> values;
  GPUVET_FIELDS(fact, gpu, values)
};

struct UnreadFile {
  std::string path, message;
  GPUVET_FIELDS(path, message)
};

struct Comparison {
  int schema = report_schema;
  std::string kind = "comparison";
  ComparisonMode mode = ComparisonMode::fleet;
  Judgement judgement;
  /// The worst come first.
  std::vector<ComparedHost> hosts;
  std::vector<Distribution> distributions;
  /// Empty for a fleet.
  std::vector<ComparedRun> runs;
  std::vector<FactTrack> facts;
  std::vector<FigureTrack> figures;
  std::vector<UnreadFile> errors;
  GPUVET_FIELDS(schema, kind, mode, judgement, hosts, distributions, runs, facts, figures, errors)
};

}  // namespace gpuvet
