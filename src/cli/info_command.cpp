#include <iostream>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "formats/report_json.hpp"
#include "render/text/inventory_text.hpp"
#include "render/text/overview_text.hpp"
#include "render/text/report_text.hpp"
#include "verdict/judge.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::cli {

int info_command(const MachineFlags& flags, const std::string& format, bool all) {
  auto report = run::take_inventory(machine_options(flags));
  if (format == "json") print(to_json(report.node));
  if (format == "csv") print(render::inventory_csv(report.node));
  if (format == "text")
    print(all ? render::inventory_text(report.node, use_colour()) : render::overview_text(report, use_colour()));

  // It gives no verdict, but says why GPUs are missing from the list.
  verdict::Findings findings;
  verdict::judge_incidents(report, findings);
  report.findings = findings.joined();
  std::cerr << render::findings_text(report, false);
  const bool whole = report.findings.empty() || report.findings.front().severity == Severity::info;
  return verdict::exit_status(whole ? Verdict::pass : Verdict::incomplete, false);
}

}  // namespace gpuvet::cli
