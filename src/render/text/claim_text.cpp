#include "render/text/claim_text.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <functional>
#include <set>
#include "base/text.hpp"
#include "render/answer.hpp"
#include "render/layout.hpp"
#include "render/text/report_text.hpp"

namespace gpuvet::render {

namespace {

/// Only numbers and plain words of the report go into it.
std::string command_to_repeat(const Report& report, const Finding& finding) {
  const auto& request = report.request;
  auto command = fmt::format("gpuvet run --level {}", name_of(request.level));
  if (request.level == Level::passive) return command;
  const auto has_figures = [&](const Result& result) {
    return result.check == finding.check && !result.metrics.empty();
  };
  if (std::ranges::any_of(report.results, has_figures) &&
      finding.check->find_first_not_of("abcdefghijklmnopqrstuvwxyz.") == std::string::npos)
    command += " --only " + *finding.check;
  if (request.level == Level::burn) command += fmt::format(" --duration {:.0f}s", request.burn_seconds);
  if (request.pulses) command += " --pulses";
  return request.seed ? fmt::format("{} --seed {}", command, *request.seed) : command;
}

std::string blamed_gpus(const Report& report) {
  std::set<std::string> blamed;
  for (const auto& finding : report.judgement.findings) {
    if (finding.severity != Severity::info) blamed.insert(finding.gpus.begin(), finding.gpus.end());
  }
  std::string text;
  for (const auto& gpu : report.node.gpus) {
    if (!blamed.empty() && !blamed.contains(gpu.id())) continue;
    const auto said = [](const Text& fact) { return fact.value_or("unknown"); };
    text += wrap(fmt::format("{:9}", report.node.label(gpu.id())),
                 fmt::format("{}, serial number {}, part number {}, VBIOS {}, PCI {}, UUID {}", said(gpu.name),
                             said(gpu.board.serial), said(gpu.board.part_number), said(gpu.board.vbios), said(gpu.pci),
                             said(gpu.uuid)));
  }
  return text;
}

}  // namespace

std::string claim_text(const Report& report, const std::vector<std::string>& files) {
  constexpr std::size_t most_faults = 5;
  const Finding* worst = report.judgement.worst();
  auto text = wrap("Claim    ", worst == nullptr ? "gpuvet found no fault" : headline(report.node, *worst)) +
              wrap("Verdict  ",
                   fmt::format("{}{}; remedy: {}", verdict_word(report.judgement.verdict, false),
                               not_seen_words(report.judgement.unchecked), spaced(name_of(report.judgement.remedy)))) +
              wrap("Source   ", run_line(report)) + "\n";
  auto machine = machine_lines(report);
  std::erase_if(machine, [](const Line& line) { return line.lead != "Host" && line.lead != "Driver"; });
  text += lines_text(machine) + blamed_gpus(report) + "\n";
  auto faults = report.judgement.findings;
  std::erase_if(faults, std::not_fn(&Finding::needs_action));
  faults.resize(std::min(faults.size(), most_faults));
  if (worst != nullptr)
    text += findings_text(faults, report.node, false) + "\nTo show it again, run this on that machine:\n\n    " +
            command_to_repeat(report, *worst) + "\n\n";
  for (const auto& file : files) text += wrap(&file == files.data() ? "Files    " : "         ", file);
  return text;
}

}  // namespace gpuvet::render
