#include "run/checkpoints.hpp"

#include "run/attempts.hpp"

namespace gpuvet::run {

void Checkpoints::save(Report report, const std::vector<Result>& partial) {
  report.seconds = seconds();
  for (const auto& result : partial) add_attempt(report.results, result);
  options_.on_checkpoint(report);
  since_save_ = {};
}

}  // namespace gpuvet::run
