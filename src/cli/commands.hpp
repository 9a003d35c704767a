// What several commands share: their common flags, running the checks, and showing a result.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/command_spec.hpp"
#include "cli/output_folder.hpp"
#include "model/comparison.hpp"
#include "run/runner.hpp"

namespace gpuvet::cli {

/// How a report is judged and shown.
struct ReportFlags {
  std::string format = "text";
  bool strict = false, redact = false;
  std::optional<std::string> expect, baseline, to;
  bool all = false;
};

/// How the machine is reached.
struct MachineFlags {
  std::vector<std::string> gpus;
  std::string timeout = "30s";
  std::string sysroot = "/";
};

struct RunFlags {
  Level level = Level::quick;
  std::vector<std::string> only, skip;
  bool force = false;
  Plant plant = Plant::none;
  std::string duration;
  bool pulses = false, opencl_cpu = false, built_in = false;
  std::optional<std::string> libraries, disk;
  std::vector<std::string> operations, sizes;
  int rehearsal = 0;
  std::optional<std::int64_t> seed;
  std::optional<std::string> out, history, hostname;
  bool quiet = false;
  MachineFlags machine;
  ReportFlags report;
};

void add_format_flag(CommandSpec& command, std::string& format, std::vector<std::string> formats);
void add_strict_flag(CommandSpec& command, bool& strict);
void add_sysroot_flag(CommandSpec& command, std::string& root);
/// --format, --to, --redact and --strict.
void add_output_flags(CommandSpec& command, ReportFlags& flags);
/// Those, and --expect and --baseline.
void add_report_flags(CommandSpec& command, ReportFlags& flags);
/// --gpus, --timeout and --sysroot.
void add_machine_flags(CommandSpec& command, MachineFlags& flags);
/// All that `run` and `cluster` have in common.
void add_run_flags(CommandSpec& command, RunFlags& flags);

/// Those, and the flags for a run on this machine alone.
void add_node_run_flags(CommandSpec& command, RunFlags& flags);
void add_expect_flag(CommandSpec& command, ReportFlags& flags);
void add_all_flag(CommandSpec& command, ReportFlags& flags);

/// One rank's part of `gpuvet cluster`. `helper` is the program that speaks MPI.
int cluster_command(const RunFlags& flags, const run::RunOptions& options, const std::string& helper);

/// Throws where the file could not be written, so that no run is made in vain. The message starts with `flag`.
void check_destination(const std::string& file, const std::string& flag = "");
/// Each of these writes to standard output or to --to, and returns the exit status.
int deliver(const std::string& text, Verdict verdict, const ReportFlags& flags);
int show_report(const Report& report, const ReportFlags& flags, const std::string& preface = "");
int show_report(const ClusterReport& report, const ReportFlags& flags, const std::string& preface = "");
int show_comparison(const Comparison& comparison, const ReportFlags& flags);
int show_history(const HistoryView& history, const ReportFlags& flags);

run::RunOptions machine_options(const MachineFlags& flags);
run::RunOptions run_options(const RunFlags& flags);

/// Runs the checks, keeps `output` current, and returns the judged report.
Report vet_node(run::RunOptions options, OutputFolder& output, const RunFlags& flags = {});
/// The same, with progress on standard error.
Report vet_node_with_progress(run::RunOptions options, OutputFolder& output, const RunFlags& flags);

}  // namespace gpuvet::cli
