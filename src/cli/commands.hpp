// The commands, apart from the parsing of their flags. Each returns its exit status, or throws InputError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/output_folder.hpp"
#include "model/comparison.hpp"
#include "run/runner.hpp"

namespace gpuvet::cli {

/// What --version prints. The build writes it.
extern const char* const version_text;

/// How a report is judged and shown.
struct ReportFlags {
  std::string format = "text";
  bool strict = false, redact = false;
  std::optional<std::string> expect, baseline, to;
};

struct CompareFlags {
  std::vector<std::string> paths;
  bool bad_hosts = false;
  std::optional<std::string> roster;
  ReportFlags report;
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

struct ReplayFlags {
  std::vector<std::string> command;
  int repeats = 3;
  std::optional<std::string> output;
  bool force = false;
  MachineFlags machine;
  ReportFlags report;
};

struct BundleFlags {
  std::string archive, sysroot = "/";
  std::optional<std::string> report;
  bool redact = false;
};

struct HistoryFlags {
  std::string file;
  std::vector<std::string> add;
  std::optional<std::string> clear, host;
  ReportFlags report;
};

struct TransposeFlags {
  std::string cases, type = "f64", device = "gpu", format = "text";
  bool plant_wrong = false;
};

struct ToolkitsFlags {
  std::vector<std::string> paths;
  std::string table, format = "text", sysroot = "/";
  std::optional<std::string> mirror;
};

struct DoctorFlags {
  std::string target, format = "text", sysroot = "/";
  std::optional<std::string> arch, driver;
  bool strict = false, run = false;
  double timeout = 120;
};

int toolkits_command(const ToolkitsFlags& flags);
int doctor_command(const DoctorFlags& flags);
int replay_command(const ReplayFlags& flags);
int transpose_command(const TransposeFlags& flags);
int run_command(const RunFlags& flags);
/// One rank's part. `helper` is the program that speaks MPI.
int cluster_command(const RunFlags& flags, const run::RunOptions& options, const std::string& helper);
int info_command(const MachineFlags& flags, const std::string& format, bool all);
int explain_command(const std::vector<std::string>& words, const std::string& format);
int bundle_command(const BundleFlags& flags);
int history_command(const HistoryFlags& flags);
int expect_command(const std::string& file);
int list_gpus_command(const std::string& format);
int list_command(bool findings, const std::string& format);
int report_command(const std::vector<std::string>& files, const ReportFlags& flags);

int compare_command(const CompareFlags& flags);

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

}  // namespace gpuvet::cli
