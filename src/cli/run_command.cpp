#include <fmt/format.h>

#include "checks/catalog.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "history/judging.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::cli {

Report vet_node(run::RunOptions options, OutputFolder& output, const std::optional<std::string>& history) {
  if (output.wanted()) options.on_checkpoint = [&](const Report& report) { output.save(verdict::judge(report)); };
  auto report = verdict::judge(run::run_checks(checks::specs(), options));
  if (history) {
    report.past = history::remember(report, *history);
    report = verdict::judge(std::move(report));
  }
  output.save(report);
  return report;
}

int run_command(const RunFlags& flags) {
  auto options = run_options(flags);
  OutputFolder output(flags.out, flags.report.redact);
  Report report;
  {
    ProgressLine progress;
    const os::Stopwatch clock;
    options.on_progress = [&](const std::string& step) {
      const auto line = fmt::format("{:5.1f} s  {} ...", clock.seconds(), step);
      if (options.request.burn_seconds > 30) return progress.show_or_log(line);
      progress.show(line);
    };
    options.on_announcement = [&](const std::string& step) {
      progress.show("");
      complain(step);
    };
    report = vet_node(options, output, flags.history);
  }
  return output.conclude(show_report(report, flags.report));
}

}  // namespace gpuvet::cli
