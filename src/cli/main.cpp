// The command line. CLI11 is slow to compile, so this is the one file that includes it.
#include <CLI/CLI.hpp>
#include <csignal>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/manual.hpp"
#include "cli/terminal.hpp"
#include "worker/worker.hpp"

namespace gpuvet::cli {
namespace {

CLI::Option* add_choice(CLI::App& command, const char* flag, std::string& value,
                        const std::vector<std::string>& choices, const char* help) {
  return command.add_option(flag, value, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->capture_default_str();
}

template <NamedEnum E>
void add_enum(CLI::App& command, const char* flag, E& value, const char* help) {
  const std::vector<std::string> names(names_of<E>().begin(), names_of<E>().end());
  const auto store = [&value, names](const std::string& name) {
    value = static_cast<E>(std::ranges::find(names, name) - names.begin());
  };
  command.add_option_function<std::string>(flag, store, help)
      ->transform(CLI::IsMember(names, CLI::ignore_case))
      ->default_str(std::string(name_of(value)));
}

void add_list(CLI::App& command, const char* flag, std::vector<std::string>& values, const char* help) {
  command.add_option(flag, values, help)->delimiter(',')->allow_extra_args(false)->type_name("LIST");
}

CLI::Option* add_optional(CLI::App& command, const char* flag, std::optional<std::string>& path, const char* kind,
                          const char* help) {
  return command.add_option_function<std::string>(
                    flag, [&path](const std::string& given) { path = given; }, help)
      ->type_name(kind);
}

void add_sysroot(CLI::App& command, std::string& root) {
  command.add_option("--sysroot", root, "Read the system's files under this folder")->check(CLI::ExistingDirectory);
}

void add_output_flags(CLI::App& command, ReportFlags& flags) {
  add_choice(command, "--format", flags.format,
             {"text", "json", "html", "markdown", "csv", "junit", "prometheus", "brief", "line"},
             "What goes to standard output");
  command
      .add_option_function<std::string>(
          "--to",
          [&flags](const std::string& file) {
            flags.to = file;
            check_destination(file, "--to ");
          },
          "Replace this file with the output, atomically")
      ->type_name("FILE");
  command.add_flag("--redact", flags.redact, "Replace host names, serial numbers and UUIDs, for posting in public");
  command.add_flag("--strict", flags.strict, "Exit with 1 on a warning too");
}

void add_report_flags(CLI::App& command, ReportFlags& flags) {
  add_output_flags(command, flags);
  add_optional(command, "--expect", flags.expect, "FILE.toml", "What was bought, floors and waivers");
  add_optional(command, "--baseline", flags.baseline, "REPORT", "Flag what has worsened since this earlier run");
}

void add_machine_flags(CLI::App& command, MachineFlags& flags) {
  add_list(command, "--gpus", flags.gpus, "Indices as nvidia-smi shows them, UUIDs or PCI addresses");
  command.add_option("--timeout", flags.timeout, "The longest that a check may go without progress")
      ->capture_default_str();
  add_sysroot(command, flags.sysroot);
}

void add_run_flags(CLI::App& command, RunFlags& flags) {
  add_enum(command, "--level", flags.level, "How much to test");
  add_list(command, "--only", flags.only, "Run just these checks or groups, such as memory,link.host");
  add_list(command, "--skip", flags.skip, "Leave out these checks or groups");
  command.add_option("--duration", flags.duration, "How long to burn: 10m at the burn level, otherwise 5s");
  command.add_flag("--pulses", flags.pulses, "Add sharp power pulses to the burn. They can trip a power supply");
  command.add_flag("--opencl-cpu", flags.opencl_cpu, "Let the opencl check measure CPU devices too");
  add_optional(command, "--libraries", flags.libraries, "DIR", "Look for cuBLASLt and NCCL in this folder first");
  command.add_flag("--built-in", flags.built_in, "Use gpuvet's own matrix kernels even where there is a cuBLASLt");
  add_optional(command, "--disk", flags.disk, "DIR", "Measure the disk that holds this folder too")
      ->check(CLI::ExistingDirectory);
  add_list(command, "--operations", flags.operations, "For collective, such as all_reduce,broadcast");
  add_list(command, "--sizes", flags.sizes, "For collective, such as 8M,1G; 1M..1G doubles");
  add_machine_flags(command, flags.machine);
  command.add_flag("--force", flags.force, "Load a GPU that someone else is using");
  add_optional(command, "--out", flags.out, "DIR", "Keep the report in this folder, up to date after each check");
  add_optional(command, "--history", flags.history, "FILE",
               "Add the run to this database, and judge it with what came before");
  add_report_flags(command, flags.report);
  command
      .add_option_function<std::int64_t>(
          "--seed", [&flags](std::int64_t seed) { flags.seed = seed; },
          "Repeat the inputs with which compute.cores or a burn found a fault")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{UINT32_MAX}));
  add_enum(command, "--plant", flags.plant, "A drill: plant a fault in the checks' own data or timing");
}

void add_replay_flags(CLI::App& command, ReplayFlags& flags) {
  command.add_option("COMMAND", flags.command, "After --, a command that gives the same output each time")->required();
  command.add_option("--repeats", flags.repeats, "How often it runs on each GPU")
      ->check(CLI::Range(1, 100'000))
      ->capture_default_str();
  add_optional(command, "--output", flags.output, "FILE", "Compare this file, which it writes, and not what it prints");
  command.add_flag("--force", flags.force, "Use a GPU that someone else is using");
  add_machine_flags(command, flags.machine);
  add_output_flags(command, flags.report);
}

void add_bundle_flags(CLI::App& command, BundleFlags& flags) {
  command.add_option("ARCHIVE", flags.archive, "The FILE.tar.gz to write")->required();
  add_optional(command, "--report", flags.report, "FILE", "Take this run, and not a new one at the passive level");
  command.add_flag("--redact", flags.redact,
                   "Replace host names, serial numbers and UUIDs, and leave out what is binary");
  add_sysroot(command, flags.sysroot);
}

void add_history_flags(CLI::App& command, HistoryFlags& flags) {
  command.add_option("FILE", flags.file, "The database")->required();
  command.add_option("--add", flags.add, "Take in stored reports, each at its own time")->type_name("REPORT");
  add_optional(command, "--clear", flags.clear, "GPU_OR_PART",
               "Record that it was repaired, so that its past no longer counts");
  add_optional(command, "--host", flags.host, "NAME", "Show or clear on this host alone");
  add_choice(command, "--format", flags.report.format, {"text", "json", "html", "brief", "line"},
             "What goes to standard output");
  command.add_flag("--strict", flags.report.strict, "Exit with 1 on a warning too");
}

void add_transpose_flags(CLI::App& command, TransposeFlags& flags) {
  command.add_option("CASES", flags.cases, "A case file in TTLG's format; - is standard input")->required();
  add_choice(command, "--type", flags.type, {"u8", "f16", "bf16", "f32", "f64", "c64", "c128"}, "The element");
  add_choice(command, "--device", flags.device, {"gpu", "cpu"}, "Where to run");
  add_choice(command, "--format", flags.format, {"text", "ttlg", "csv", "json"}, "What goes to standard output");
  command.add_flag("--plant-wrong", flags.plant_wrong, "A drill: flip one bit of each output before it is checked");
}

void add_toolkits_flags(CLI::App& command, ToolkitsFlags& flags) {
  command.add_option(
      "PATH_OR_URL", flags.paths,
      "Folders, installers, archives, wheels, manifests, URLs, or releases such as 11.0.1..11.8.0; or diff A B");
  add_choice(command, "--table", flags.table, {"versions", "symbols", "sizes", "archs"}, "Just this table");
  add_choice(command, "--format", flags.format, {"text", "json", "csv", "html", "markdown"},
             "What goes to standard output");
  add_optional(command, "--mirror", flags.mirror, "URL", "Where releases come from, in place of NVIDIA's site");
  add_sysroot(command, flags.sysroot);
}

void add_doctor_flags(CLI::App& command, DoctorFlags& flags) {
  command.add_option(
      "TARGET", flags.target,
      "A program, a library, a Python environment or a process id; otherwise the active environment, or this shell");
  command.add_flag("--run", flags.run, "Also import each framework in a child, and run one small kernel");
  command.add_option("--timeout", flags.timeout, "The longest that each child of --run may take")
      ->type_name("SECONDS")
      ->check(CLI::PositiveNumber);
  add_optional(command, "--arch", flags.arch, "SM", "Check against this GPU, such as sm_90");
  add_optional(command, "--driver", flags.driver, "VERSION",
               "Check against this driver, such as 550.54, or its CUDA, such as 12.4");
  add_choice(command, "--format", flags.format, {"text", "json"}, "What goes to standard output");
  command.add_flag("--strict", flags.strict, "Exit with 1 on a warning too");
  add_sysroot(command, flags.sysroot);
}

CommandHelp help_of(const CLI::App& command) {
  CommandHelp help{command.get_name(), command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    help.options.push_back({option->get_positional() ? option->get_name() : "--" + option->get_lnames().at(0),
                            option->get_expected_max() == 0 ? "" : option->get_type_name(), option->get_description(),
                            option->get_default_str()});
  }
  for (const CLI::App* child : command.get_subcommands({})) help.commands.push_back(help_of(*child));
  return help;
}

int dispatch(std::vector<std::string> arguments) {
  CLI::App app("Says what a GPU machine is, and whether it computes correctly and as fast as it should.", "gpuvet");
  app.set_version_flag("--version", version_text);
  app.footer("With no command, gpuvet does a run. Exit status: 0 pass or warn, 1 fail, 2 bad usage, 3 incomplete.");
  app.require_subcommand(0, 1);
  int status = 0;

  RunFlags run;
  auto* alone = app.add_subcommand("run", "Vet this machine")->callback([&] { status = run_command(run); });
  add_run_flags(*alone, run);
  add_optional(*alone, "--hostname", run.hostname, "NAME", "The name in the report, where a container has its own");
  alone->add_flag("--quiet", run.quiet, "Print no progress, for a log that mixes it into the report");
  alone->add_option("--rehearse", run.rehearsal, "Try link.peer and collective with this many ranks on one GPU")
      ->check(CLI::Range(2, 8));

  auto* cluster =
      app.add_subcommand("cluster", "Under mpirun or srun: vet every node, and the network between them")
          ->callback([&] {
            if (run.report.redact && run.out)
              throw InputError("a cluster's --out is never redacted; use gpuvet report --redact on its files");
            const auto options = run_options(run);
            status = cluster_command(run, options, options.worker_program.front() + "-mpi");
          });
  add_run_flags(*cluster, run);
  cluster->add_flag("--rehearse", run.rehearsal,
                    "Let each rank stand for a node, and all ranks of a host share one GPU");

  ReplayFlags job;
  add_replay_flags(
      *app.add_subcommand("replay", "Run your own job on each GPU, and find the one that differs")->callback([&] {
        status = replay_command(job);
      }),
      job);

  MachineFlags machine;
  std::string format = "text";
  bool all = false;
  auto* info =
      app.add_subcommand("info", "Show the inventory")->callback([&] { status = info_command(machine, format, all); });
  add_choice(*info, "--format", format, {"text", "json", "csv"}, "What goes to standard output");
  info->add_flag("--all", all, "Give every fact of every part, and not one screen");
  add_machine_flags(*info, machine);

  bool findings = false;
  bool gpus = false;
  auto* list = app.add_subcommand("list", "Show the checks")->callback([&] {
    status = gpus ? list_gpus_command(format) : list_command(findings, format);
  });
  list->add_flag("--findings", findings, "Show the codes of findings instead");
  list->add_flag("--gpus", gpus, "Show the atlas of GPU models instead")->excludes("--findings");
  add_choice(*list, "--format", format, {"text", "json"}, "What goes to standard output");

  std::string file;
  std::vector<std::string> files;
  ReportFlags shown;
  auto* report =
      app.add_subcommand("report", "Judge a saved report, or what other tools printed on one machine")->callback([&] {
        status = report_command(files, shown);
      });
  report
      ->add_option("FILE_OR_DIR", files,
                   "A report, a bundle, a bug report, a kernel log, or the output of nvidia-smi and other tools; - is "
                   "standard input")
      ->required();
  add_report_flags(*report, shown);

  CompareFlags compared;
  auto* compare = app.add_subcommand("compare", "Compare two runs, one host over time, or a fleet")->callback([&] {
    status = compare_command(compared);
  });
  compare->add_option("FILE_OR_DIR", compared.paths, "Reports, or folders that hold them")->required();
  add_output_flags(*compare, compared.report);
  add_optional(*compare, "--roster", compared.roster, "HOSTS.txt", "The hosts that must have a report, one a line");
  compare->add_flag("--bad-hosts", compared.bad_hosts, "Print only the hosts that warn or fail, one a line")
      ->excludes("--format");

  HistoryFlags past;
  add_history_flags(*app.add_subcommand("history", "Show what each machine and part has done over time")->callback([&] {
    status = history_command(past);
  }),
                    past);

  std::vector<std::string> subject;
  auto* explain =
      app.add_subcommand("explain", "Say what an Xid, a finding or a check means, and what to do")->callback([&] {
        status = explain_command(subject, format);
      });
  explain->add_option("SUBJECT", subject, "xid N, sxid N, the code of a finding, or a check")->required();
  add_choice(*explain, "--format", format, {"text", "json"}, "What goes to standard output");

  BundleFlags bundle;
  add_bundle_flags(*app.add_subcommand("bundle", "Write what a vendor asks for into one archive")->callback([&] {
    status = bundle_command(bundle);
  }),
                   bundle);

  app.add_subcommand("expect", "Print an expectation file from a known-good report")
      ->callback([&] { status = expect_command(file); })
      ->add_option("REPORT", file, "- is standard input")
      ->required();

  TransposeFlags cases;
  add_transpose_flags(*app.add_subcommand("transpose", "Verify and time axisflip on a file of cases")->callback([&] {
    status = transpose_command(cases);
  }),
                      cases);

  ToolkitsFlags census;
  add_toolkits_flags(*app.add_subcommand("toolkits", "Take a census of CUDA toolkits")->callback([&] {
    status = toolkits_command(census);
  }),
                     census);
  DoctorFlags patient;
  add_doctor_flags(*app.add_subcommand("doctor", "Say which CUDA is loaded, and whether it will work")->callback([&] {
    status = doctor_command(patient);
  }),
                   patient);

  std::string kind;
  add_choice(*app.add_subcommand("generate", "Print the manual page, or completions for a shell")->callback([&] {
    status = generate_command(kind, help_of(app));
  }),
             "KIND", kind, {"man", "bash", "zsh"}, "What to print")
      ->required();

  if (arguments.empty() || (arguments[0].starts_with('-') && !contains({"-h", "--help", "--version"}, arguments[0]))) {
    arguments.insert(arguments.begin(), "run");
  }
  std::ranges::reverse(arguments);  // CLI11 takes them from the back
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return status;
}

}  // namespace
}  // namespace gpuvet::cli

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() == 1 && arguments[0] == "worker") return gpuvet::worker::serve();
    // A limit on the size of files then gives an error, as a full disk does, and the verdict is not lost.
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    return gpuvet::cli::dispatch(arguments);
  } catch (const std::exception& error) {
    gpuvet::cli::complain(error.what());
    return 2;
  }
}
