// The flags that several commands have.
#include "cli/commands.hpp"
#include "cli/renderers.hpp"

namespace gpuvet::cli {

void add_format_flag(CommandSpec& command, std::string& format, std::vector<std::string> formats) {
  command.add_choice("--format", format, std::move(formats), "What goes to standard output");
}

void add_strict_flag(CommandSpec& command, bool& strict) {
  command.add("--strict", strict, "Exit with 1 on a warning too");
}

void add_sysroot_flag(CommandSpec& command, std::string& root) {
  command.add("--sysroot", root, "DIR", "Read the system's files under this folder").existing_folder();
}

void add_output_flags(CommandSpec& command, ReportFlags& flags) {
  std::vector<std::string> formats;
  std::ranges::transform(output_formats(), std::back_inserter(formats), &Format::name);
  add_format_flag(command, flags.format, formats);
  const auto store_destination = [&flags](const std::string& file) {
    flags.to = file;
    check_destination(file, "--to ");
  };
  command.add("--to", store_destination, "FILE", "Replace this file with the output, atomically");
  command.add("--redact", flags.redact, "Hide names, serial numbers, addresses and paths, for posting in public");
  add_strict_flag(command, flags.strict);
}

void add_expect_flag(CommandSpec& command, ReportFlags& flags) {
  command.add("--expect", flags.expect, "ORDER",
              "What was bought: a TOML file, or a description such as \"8x H100 SXM\"");
}

void add_all_flag(CommandSpec& command, ReportFlags& flags) {
  command.add("--all", flags.all, "In text, show every measurement of every GPU, and not only what was judged");
}

void add_report_flags(CommandSpec& command, ReportFlags& flags) {
  add_output_flags(command, flags);
  add_expect_flag(command, flags);
  command.add("--baseline", flags.baseline, "REPORT", "Flag what has worsened since this earlier run");
}

void add_machine_flags(CommandSpec& command, MachineFlags& flags) {
  command.add("--gpus", flags.gpus, "Indices as nvidia-smi shows them, UUIDs or PCI addresses");
  command.add("--timeout", flags.timeout, "TIME", "The longest that a check may go without progress");
  add_sysroot_flag(command, flags.sysroot);
}

void add_run_flags(CommandSpec& command, RunFlags& flags) {
  command.add_choice("--level", flags.level, "How much to test");
  command.add("--only", flags.only, "Run just these checks or groups, such as memory,link.host");
  command.add("--skip", flags.skip, "Leave out these checks or groups");
  add_machine_flags(command, flags.machine);
  command.add("--force", flags.force, "Load a GPU that someone else is using");

  command.start_group("The report");
  add_report_flags(command, flags.report);
  command.add("--out", flags.out, "DIR", "Keep the report in this folder, up to date after each check");
  command.add("--history", flags.history, "FILE", "Add the run to this database, and judge it with what came before");

  command.start_group("Single checks");
  command.add("--duration", flags.duration, "TIME", "How long to burn: 10m at the burn level, otherwise 5s");
  command.add("--pulses", flags.pulses, "Add sharp power pulses to the burn. They can trip a power supply");
  command.add("--opencl-cpu", flags.opencl_cpu, "Let the opencl check measure CPU devices too");
  command.add("--libraries", flags.libraries, "DIR", "Look for cuBLASLt and NCCL in this folder first");
  command.add("--built-in", flags.built_in, "Use gpuvet's own GEMM kernels even where there is a cuBLASLt");
  command.add("--disk", flags.disk, "DIR", "Measure the disk that holds this folder too").existing_folder();
  command.add("--operations", flags.operations, "For collective, such as all_reduce,broadcast");
  command.add("--sizes", flags.sizes, "For collective, such as 8M,1G; 1M..1G doubles");
  command.add_number("--seed", flags.seed, 0, UINT32_MAX,
                     "Repeat the inputs with which compute.cores or a burn found a fault");

  command.start_group(testing_group);
  command.add_choice("--plant", flags.plant, "Inject a fault into the checks' own data or timing");
}

void add_node_run_flags(CommandSpec& command, RunFlags& flags) {
  add_run_flags(command, flags);
  command.add_number("--rehearse", flags.rehearsal, 2, 8,
                     "Simulate link.peer and collective with this many ranks on one GPU");
  command.start_group("The report");
  add_all_flag(command, flags.report);
  command.add("--hostname", flags.hostname, "NAME", "The name in the report, where a container has its own");
  command.add("--quiet", flags.quiet, "Print no progress, for a log that mixes it into the report");
}

}  // namespace gpuvet::cli
