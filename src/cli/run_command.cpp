#include <fmt/format.h>

#include "checks/catalog.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "history/judging.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::cli {

Report vet_node(run::RunOptions options, OutputFolder& output, const RunFlags& flags) {
  const auto judged = [&](Report report) {
    if (flags.hostname) report.node.hostname = *flags.hostname;
    return verdict::judge(std::move(report));
  };
  if (output.wanted()) options.on_checkpoint = [&](const Report& report) { output.save(judged(report)); };
  auto report = judged(run::run_checks(checks::specs(), options));
  if (flags.history) {
    report.past = history::remember(report, *flags.history);
    report = verdict::judge(std::move(report));
  }
  output.save(report);
  return report;
}

namespace {

int run_command(const RunFlags& flags) {
  auto options = run_options(flags);
  OutputFolder output(flags.out, flags.report.redact);
  Report report;
  {
    const Silence silence(flags.quiet);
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
    report = vet_node(options, output, flags);
  }
  return output.conclude(show_report(report, flags.report));
}

}  // namespace

CommandSpec describe_run() {
  const auto flags = std::make_shared<RunFlags>();
  CommandSpec command("run", "Vet this machine", [flags] { return run_command(*flags); });
  command.add("--hostname", flags->hostname, "NAME", "The name in the report, where a container has its own");
  command.add("--quiet", flags->quiet, "Print no progress, for a log that mixes it into the report");
  add_run_flags(command, *flags);
  command.add_number("--rehearse", flags->rehearsal, 2, 8,
                     "Try link.peer and collective with this many ranks on one GPU");
  return command;
}

}  // namespace gpuvet::cli
