// gpu-burn. The layout is that of gpu_burn-drv.cpp.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "formats/evidence/reader.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {
namespace {

/// The cells of a record, one for each GPU. A dash that is followed by a digit is the sign of a negative number.
std::vector<std::string_view> burn_cells(std::string_view text) {
  std::vector<std::string_view> cells;
  // Versions that print no rate use a slash.
  const auto* separator = contains(text, "/ ") ? "/ " : "- ";
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    cells.push_back(trim(text.substr(0, end)));
    text.remove_prefix(end + 2);
  }
  cells.push_back(trim(text));
  return cells;
}

class GpuBurnReader : public Reader {
 public:
  explicit GpuBurnReader(const Cursor& cursor) : Reader(cursor) {
    output.coverage = ParsedOutput::Coverage::counts;
    output.numbering = ParsedOutput::Numbering::cuda;
  }

  bool continues_with(Role) const override { return !tested_ || verdicts_ < *tested_; }

  void read_start(const Match& line) {
    if (contains(line.after(), "using DOUBLES")) type_ = "double";
    has_started_ = true;
  }

  void read_matrix_size(const Match& line) { result_bytes_ = line.number("bytes").value_or(0); }

  void read_record(const Match& record) {
    has_started_ = true;
    const auto text = record.after();
    const auto errors_at = text.find("errors:");
    if (errors_at == std::string_view::npos) return;
    const auto work = burn_cells(text.substr(0, errors_at));
    const auto rest = text.substr(errors_at + 7);
    const auto errors = burn_cells(rest.substr(0, rest.find("temps:")));
    for (std::size_t place = 0; place < std::min(work.size(), errors.size()); ++place) {
      auto& gpu = burnt_gpu(place);
      // The count of a worker that has died is whatever was in memory.
      if (contains(errors[place], "DIED") || work[place].starts_with("-1")) {
        if (!std::exchange(gpu.has_died, true) && gpu.errors == 0) gpu.line = here();
        continue;
      }
      // The first rates are 0, and then far too low. The best of the run's last third counts.
      const auto bracket = work[place].find('(');
      const auto rate = leading_number(bracket == std::string_view::npos ? "" : work[place].substr(bracket + 1));
      if (record.number("percent") > 66 && rate > gpu.gflops) {
        gpu.gflops = *rate;
        if (gpu.errors == 0) gpu.line = here();
      }
      // The counts return to 0 at each summary, and old versions overflow into negative numbers.
      const auto count = std::abs(leading_number(errors[place]).value_or(0));
      if (count > 0 && gpu.errors == 0) gpu.line = here();
      gpu.errors = std::max(gpu.errors, count);
    }
  }

  void read_tested(const Match& line) { tested_ = line.integer("count"); }

  void read_verdict(const Match& line) {
    ++verdicts_;
    auto& gpu = burnt_gpu(whole_number(line["index"], 0));
    if (!line.has("faulty") || gpu.has_died || gpu.errors > 0) return;
    gpu.errors = 1;
    gpu.line = here();
  }

  void read_failure(const Match& line) {
    static const Pattern of_the_gpu{"(?i)uncorrectable"};
    const auto message = valid_utf8(trim(line.whole()));
    if (!output.incidents.empty()) return;
    if (of_the_gpu.found_in(message)) return add_incident(IncidentKind::gpu_error, message);
    add_incident(line.has("start") ? IncidentKind::cuda_unavailable : IncidentKind::library_error, message);
  }

  void finish() override {
    const bool has_ended = tested_ && verdicts_ >= *tested_;
    output.is_excerpt = !has_started_;
    if (!has_ended && has_started_) mark_incomplete("its log ends before its verdicts");
    for (std::size_t place = 0; place < gpus_.size(); ++place) {
      const auto& gpu = gpus_[place];
      Result result{.check = "gpu-burn", .gpus = {own_gpu(place)}, .sources = std::vector{gpu.line}};
      if (gpu.errors > 0 || (gpu.gflops > 0 && !gpu.has_died)) {
        result.metrics.push_back(metric_of(gpu));
      } else if (gpu.has_died || (has_ended && has_started_)) {
        result.status = Status::error;
        result.reason = gpu.has_died ? "its process died" : "it did no work";
      } else {
        continue;
      }
      output.results.push_back(std::move(result));
    }
  }

 private:
  struct BurntGpu {
    double gflops = 0, errors = 0;
    bool has_died = false;
    Source line;
  };

  BurntGpu& burnt_gpu(std::size_t place) {
    numbered_gpu(place);
    if (gpus_.size() <= place) gpus_.resize(place + 1, {.line = here()});
    return gpus_[place];
  }

  Metric metric_of(const BurntGpu& gpu) const {
    Metric metric{.name = type_,
                  .value = gpu.gflops / 1000,
                  .unit = "TFLOP/s",
                  .verification = Verification{1, static_cast<std::int64_t>(gpu.errors)}};
    if (result_bytes_ > 0)
      metric.params["matrix"] = static_cast<std::int64_t>(std::sqrt(result_bytes_ / (type_ == "double" ? 8 : 4)));
    return metric;
  }

  std::vector<BurntGpu> gpus_;
  std::string type_ = "float";
  double result_bytes_ = 0;
  std::optional<std::int64_t> tested_;
  std::int64_t verdicts_ = 0;
  bool has_started_ = false;
};

}  // namespace

Format gpu_burn_format() {
  using Burn = GpuBurnReader;
  return {"gpu-burn",
          make_reader<Burn>,
          {{Role::opening, R"((?P<percent>[\d.]+)% +proc'd:)",
            "50.0%  proc'd: 2261 (7150 Gflop/s) - 0 (0 Gflop/s)   errors: 0 - 12  (WARNING!)   temps: 38 C - 36 C",
            on<&Burn::read_record>},
           {Role::opening, R"(Initialized device \d+ with \d+ MB of memory)",
            "Initialized device 0 with 81251 MB of memory (80493 MB available), using DOUBLES", on<&Burn::read_start>},
           {Role::opening, "(?:(?P<start>Couldn't init a GPU test)|Failure during compute):.*",
            "Couldn't init a GPU test: Error in \"load module\":", on<&Burn::read_failure>},
           {Role::opening, R"(Tested (?P<count>\d{1,4}) GPUs:)", "Tested 8 GPUs:", on<&Burn::read_tested>},
           {Role::opening, R"(GPU (?P<index>\d{1,3}): (?P<faulty>FAULTY))", "\tGPU 6: FAULTY", on<&Burn::read_verdict>},
           {Role::body, R"(^\s*GPU (?P<index>\d{1,3}): OK)", "\tGPU 0: OK", on<&Burn::read_verdict>},
           {Role::body, R"(Results are (?P<bytes>\d{1,15}) bytes each)",
            "Results are 16777216 bytes each, thus performing", on<&Burn::read_matrix_size>}}};
}

}  // namespace gpuvet::formats
