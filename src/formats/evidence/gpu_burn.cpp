#include <algorithm>
#include "base/text.hpp"
#include "formats/evidence/piece.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

namespace {

struct BurntGpu {
  /// Its first rates are 0, and then far too low. This is the best of the run's last third.
  double gflops = 0, errors = 0;
  bool died = false;
};

///     50.0%  proc'd: 2261 (7150 Gflop/s) - 0 (0 Gflop/s)   errors: 0 - 12  (WARNING!)   temps: 38 C - 36 C
void add_record(std::string_view line, std::vector<BurntGpu>& gpus) {
  const auto errors_at = line.find("errors:");
  if (errors_at == std::string_view::npos) return;
  const auto rates = split(line.substr(0, errors_at), '(');
  // A count of -1 marks a GPU that died, and is no separator.
  std::string counts(line.substr(errors_at + 7, line.find("temps:") - errors_at - 7));
  for (auto at = counts.find("- "); at != std::string::npos; at = counts.find("- ", at)) counts[at] = '|';
  const auto errors = split(counts, '|');
  gpus.resize(std::max(gpus.size(), std::min(rates.size() - 1, most_gpus)));
  for (std::size_t place = 0; place < std::min({rates.size() - 1, errors.size(), gpus.size()}); ++place) {
    auto& gpu = gpus[place];
    if (leading_number(line).value_or(0) > 66)
      gpu.gflops = std::max(gpu.gflops, leading_number(rates[place + 1]).value_or(0));
    // The counts return to 0 at each summary.
    gpu.errors = std::max(gpu.errors, leading_number(errors[place]).value_or(0));
    gpu.died |= contains(errors[place], "DIED");
  }
}

}  // namespace

Piece read_gpu_burn(const Lines& lines) {
  std::vector<BurntGpu> gpus;
  std::string type = "float";
  bool ended = false;
  for (const auto& whole : lines) {
    const auto line = trim(whole);
    if (contains(line, "proc'd:") && contains(line, "Gflop/s")) add_record(line, gpus);
    if (contains(line, "using DOUBLES")) type = "double";
    ended |= line.starts_with("Tested ") || line.starts_with("100.0%");
    const auto place =
        starts_like(line, "GPU 9") ? static_cast<std::size_t>(whole_number(line.substr(4), 0)) : most_gpus;
    if (place >= most_gpus) continue;
    gpus.resize(std::max(gpus.size(), place + 1));
    if (line.ends_with("FAULTY")) gpus[place].errors = std::max(gpus[place].errors, 1.0);
  }
  Piece piece{.source = "gpu-burn", .gpus = Piece::Gpus::counts};
  for (const auto& [gflops, errors, died] : gpus) {
    auto& result = piece.results.emplace_back(Result{.check = "gpu-burn", .gpus = {own_gpu(piece.node.gpus.size())}});
    piece.node.gpus.push_back({.index = static_cast<int>(piece.node.gpus.size())});
    if (errors > 0 || (gflops > 0 && !died && ended))
      result.metrics.push_back({.name = type,
                                .value = gflops / 1000,
                                .unit = "TFLOP/s",
                                .verification = Verification{1, static_cast<std::int64_t>(errors)}});
    if (errors > 0 || !result.metrics.empty()) continue;
    result.status = Status::error;
    result.reason = died ? "its process died" : ended ? "it did no work" : "the log ends before its run did";
  }
  return piece;
}

}  // namespace gpuvet::formats
