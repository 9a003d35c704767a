#include <fmt/format.h>
#include <ctime>
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/inputs.hpp"
#include "cli/terminal.hpp"
#include "history/judging.hpp"
#include "verdict/judge.hpp"
#include "verdict/rules/time/run_summary.hpp"

namespace gpuvet::cli {

namespace {

struct HistoryFlags {
  std::string file;
  std::vector<std::string> add;
  std::optional<std::string> clear, host;
  ReportFlags report;
};

using history::History;

/// All are read before the database is locked, so that runs do not wait, and a bad one adds none.
std::vector<std::pair<std::string, RunSummary>> read_summaries(const std::vector<std::string>& paths) {
  std::vector<std::pair<std::string, RunSummary>> summaries;
  for (const auto& path : files_under(paths)) {
    auto report = load_report({path});
    if (report.dumped_gpus || !report.node.hostname.known() || !parse_time(report.started))
      throw InputError(path + ": a history takes gpuvet's own reports, with their host and time");
    report.past.reset();
    const auto host = *report.node.hostname;
    auto summary = verdict::summary_of(verdict::judge(std::move(report)));
    if (summary.started.empty()) complain(path + ": it is a drill or a rehearsal, and is left out");
    summaries.emplace_back(host, std::move(summary));
  }
  return summaries;
}

int history_command(const HistoryFlags& flags) {
  const auto summaries = read_summaries(flags.add);
  if (!flags.add.empty() && summaries.empty()) throw InputError(flags.add.front() + ": it holds no file");
  try {
    const auto access = flags.clear ? History::Access::write : History::Access::read;
    History past(flags.file, summaries.empty() ? access : History::Access::create);
    for (const auto& [host, summary] : summaries) past.add(summary, host);
    const auto cleared =
        flags.clear ? past.clear(*flags.clear, flags.host, static_cast<double>(std::time(nullptr))) : "";
    const auto view = history::view_of(past, flags.host);
    past.commit();
    if (flags.clear) complain("cleared the past of " + cleared);
    return show_history(view, flags.report);
  } catch (const history::DatabaseError& error) {
    throw InputError(fmt::format("{}: {}", flags.file, error.what()));
  }
}

}  // namespace

CommandSpec describe_history() {
  const auto flags = std::make_shared<HistoryFlags>();
  CommandSpec command("history", "Show what each machine and part has done over time",
                      [flags] { return history_command(*flags); });
  command.add("FILE", flags->file, "", "The database").required();
  command.add("--add", flags->add, "Take in stored reports, each at its own time").paths("REPORT");
  command.add("--clear", flags->clear, "GPU_OR_PART", "Record that it was repaired, so that its past no longer counts");
  command.add("--host", flags->host, "NAME", "Show or clear on this host alone");
  add_format_flag(command, flags->report.format, {"text", "json", "html", "brief", "line"});
  add_strict_flag(command, flags->report.strict);
  command.examples = {{"Show what each part has done over time", "gpuvet history history.db"},
                      {"Add saved reports", "gpuvet history history.db --add reports"}};
  return command;
}

}  // namespace gpuvet::cli
