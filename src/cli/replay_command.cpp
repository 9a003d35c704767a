#include <filesystem>
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "replay/replay.hpp"
#include "verdict/judge.hpp"
#include "verdict/policy.hpp"

namespace gpuvet::cli {

int replay_command(const ReplayFlags& flags) {
  Replay plan{.command = flags.command, .repeats = flags.repeats};
  if (flags.output) {
    const auto path = std::filesystem::path(*flags.output).lexically_normal();
    if (path.is_absolute() || !path.has_filename() || path == "." || *path.begin() == "..")
      throw InputError("--output must name a file within the current folder, so that each run can have its own");
    plan.output = path;
  }
  auto options = machine_options(flags.machine);
  options.request.checks = options.request.required = {std::string(verdict::replay_check)};
  options.request.force = flags.force;
  Report report;
  {
    const ProgressLine progress;
    options.on_progress = [&](const std::string& step) { progress.show(step + " ..."); };
    report = replay::replay_job(options, plan);
  }
  return show_report(verdict::judge(report), flags.report);
}

}  // namespace gpuvet::cli
