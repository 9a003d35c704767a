#include <fmt/format.h>
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/driver_dumps.hpp"
#include "cli/inputs.hpp"
#include "cli/output_file.hpp"
#include "cli/terminal.hpp"
#include "formats/tar.hpp"
#include "os/files.hpp"
#include "os/text_file.hpp"
#include "render/answer.hpp"
#include "render/export/table_formats.hpp"
#include "render/html/report_page.hpp"
#include "render/layout.hpp"
#include "render/summary.hpp"
#include "render/text/claim_text.hpp"
#include "render/text/log_text.hpp"
#include "stored/report_json.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::cli {

namespace {

struct BundleFlags {
  std::string archive, sysroot = "/";
  std::optional<std::string> report;
  bool redact = false;
};

/// Another machine's dumps would put the wrong serial numbers on a claim.
bool is_of_this_machine(const Report& report, const std::string& root) {
  const auto here = run::take_inventory(machine_options({.sysroot = root})).node;
  const auto is_here = [&](const Gpu& gpu) { return gpu.uuid.known() && here.find_gpu(*gpu.uuid) != nullptr; };
  return std::ranges::any_of(report.node.gpus, is_here) ||
         (here.gpus.empty() && report.node.hostname.known() && *report.node.hostname == here.hostname.value_or(""));
}

void add_stored_log_lines(const Node& node, BundleFiles& files) {
  if (files.contents.contains("kernel.log")) return;
  if (!node.kernel_log.known()) return files.left_out.push_back("kernel.log: " + node.kernel_log.why().text());
  auto& lines = files.contents["kernel.log"];
  for (const auto& event : *node.kernel_log) lines += render::printable(event.time + " " + event.text) + "\n";
}

int bundle_command(const BundleFlags& flags) {
  check_destination(flags.archive);
  if (!flags.archive.ends_with(".tar.gz") && !flags.archive.ends_with(".tgz"))
    throw InputError(flags.archive +
                     ": name the archive that is to be written FILE.tar.gz. A report goes after --report");
  if (flags.report) refuse_to_overwrite(flags.archive, {*flags.report});
  OutputFolder nowhere({});
  auto report = flags.report
                    ? verdict::judge(load_report({*flags.report}))
                    : vet_node(run_options({.level = Level::passive, .machine = {.sysroot = flags.sysroot}}), nowhere);
  const bool is_local = !flags.report || is_of_this_machine(report, flags.sysroot);
  Redaction redaction;
  if (flags.redact) report = redaction.apply(std::move(report));
  BundleFiles files;
  if (is_local) {
    add_driver_dumps(flags.sysroot, flags.redact ? &redaction : nullptr, files);
  } else {
    files.left_out.emplace_back("the driver's own dumps: the report is of another machine");
  }
  add_stored_log_lines(report.node, files);
  files.contents.insert({{"report.json", to_json(report)},
                         {"report.html", render::report_html(report)},
                         {"gpu.log", render::log_text(report)},
                         {"serial-numbers.csv", render::table_csv(render::gpu_identities(report.node))}});

  std::vector<std::string> lines(1);
  for (const auto& [name, content] : files.contents) lines[0] += (lines[0].empty() ? "" : ", ") + name;
  for (const auto& reason : files.left_out) complain(lines.emplace_back("left out: " + reason));
  files.contents["claim.txt"] = render::claim_text(report, lines);
  // It holds the kernel log, which only root may read.
  os::replace_file(flags.archive, os::gzipped(formats::tar_of(files.contents, "gpuvet-bundle")),
                   os::Readers::owner_only);
  print(render::answer_line(report.judgement, report.node));
  complain(fmt::format("wrote {}; its claim.txt is the page to read first", flags.archive));
  return 0;
}

}  // namespace

CommandSpec describe_bundle() {
  const auto flags = std::make_shared<BundleFlags>();
  CommandSpec command("bundle", "Write what a vendor asks for into one archive",
                      [flags] { return bundle_command(*flags); });
  command.add("ARCHIVE", flags->archive, "", "The FILE.tar.gz to write").required();
  command.add("--report", flags->report, "FILE", "Take this run, and not a new one at the passive level");
  command.add("--redact", flags->redact,
              "Hide names, serial numbers, addresses and paths, and leave out the bug report");
  add_sysroot_flag(command, flags->sysroot);
  return command;
}

}  // namespace gpuvet::cli
