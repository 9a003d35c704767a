#include <fmt/format.h>
#include <fmt/ranges.h>
#include <charconv>
#include "base/codec.hpp"
#include "checks/catalog.hpp"
#include "cli/all_findings.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "hardware/xids.hpp"
#include "render/layout.hpp"

namespace gpuvet::cli {

namespace {

struct ExplainFlags {
  std::vector<std::string> subject;
  std::string format = "text";
};

struct Explanation {
  std::string title, meaning, action;
  Remedy remedy = Remedy::none;
  GPUVET_FIELDS(title, meaning, action, remedy)
};

const char* weight_of(const XidMeaning& xid, bool of_switch) {
  if (xid.kind == XidKind::notice && (of_switch || xid.nvlink) && xid.remedy != Remedy::none)
    return "It is a fault where its line says Fatal, and otherwise needs nothing.";
  switch (xid.kind) {
    case XidKind::program: return "A program causes it. It says nothing against the GPU, however often it comes.";
    case XidKind::software: return "The driver or its firmware causes it. It says nothing against the GPU.";
    case XidKind::notice: return "It is a notice, and no fault by itself.";
    case XidKind::suspect:
      return "Programs, drivers and hardware all cause it. It counts against a GPU once several programs have met it "
             "on that one alone.";
    case XidKind::corrected: return "The hardware has coped with it. It counts once it comes again and again.";
    case XidKind::memory_notice:
      return "The GPU's memory had an error, and the GPU goes on. It counts when it comes under gpuvet's load, or "
             "again and again.";
    case XidKind::memory_fault:
      return "The GPU's memory had an error that it could not put right. Results from that time are in doubt.";
    case XidKind::warning: return "The hardware works, and needs attention.";
    case XidKind::fault: break;
  }
  return "It is a fault. The GPU cannot be trusted until it has been recovered and tested.";
}

const char* action_for(const XidMeaning& xid) {
  switch (xid.remedy) {
    case Remedy::none:
      return xid.kind == XidKind::program ? "Look at the program that was running, for example under compute-sanitizer."
             : xid.kind == XidKind::software ? "If it returns, update the driver."
                                             : "Nothing. Look at any other Xid beside it.";
    case Remedy::retest: return "Run the job again, and run gpuvet --level standard.";
    case Remedy::fix_software:
      return "Check the versions and settings of the driver, the fabric manager and any hypervisor.";
    case Remedy::reset_gpu:
      return "Where it counts, drain and reset the GPU (nvidia-smi -r), then run gpuvet --level standard. If it "
             "returns, write a claim with gpuvet bundle.";
    case Remedy::reboot:
      return "Where it counts, reboot the host, then run gpuvet --level standard. If it returns, write a claim with "
             "gpuvet bundle.";
    case Remedy::service: return "Where it counts, have the cables, slots, cooling and power checked.";
    case Remedy::replace: break;
  }
  return "Take the GPU out of service, and write a claim for its vendor with gpuvet bundle.";
}

Explanation explain_xid(bool of_switch, std::string_view digits) {
  const char* family = of_switch ? "SXid" : "Xid";
  int number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end())
    throw InputError(fmt::format("give its number, as in gpuvet explain {}", of_switch ? "sxid 20034" : "xid 79"));
  const auto xid = of_switch ? find_sxid(number) : find_xid(number);
  if (!xid)
    throw InputError(fmt::format("{} {} is not one that gpuvet knows. Look it up in NVIDIA's {}", family, number,
                                 of_switch ? "guide to the fabric manager" : "Xid catalog"));
  return {xid_title(family, number, *xid), weight_of(*xid, of_switch), action_for(*xid), xid->remedy};
}

Explanation explain_check(const CheckSpec& spec) {
  std::vector<std::string> figures;
  figures.reserve(spec.metrics.size());
  for (const auto& metric : spec.metrics) figures.push_back(fmt::format("{} ({})", metric.name, metric.unit));
  return {spec.summary,
          fmt::format("{} is a check of the {} level.", spec.id, name_of(spec.level)) +
              (figures.empty() ? "" : fmt::format(" It gives {}.", fmt::join(figures, ", "))) +
              (spec.needs.empty() ? "" : fmt::format(" It needs {}.", fmt::join(spec.needs, ", "))),
          fmt::format("Run it alone with gpuvet --only {}.", spec.id)};
}

Explanation explain(const std::string& subject) {
  if (subject.starts_with("xid") || subject.starts_with("sxid"))
    return explain_xid(subject[0] == 's', trim(std::string_view(subject).substr(subject.find('d') + 1)));
  std::vector<std::string> known;
  for (const auto& kind : all_findings()) {
    if (known.emplace_back(kind.code) != subject) continue;
    const char* effect = kind.blocks ? "Where it warns, something was not tested, and the verdict is incomplete."
                         : kind.remedy == Remedy::none ? "It is advice, and leaves a pass as it is."
                                                       : "Where it warns or fails, its message gives the evidence.";
    return {std::string(kind.meaning), fmt::format("{}. {}", kind.meaning, effect), std::string(kind.action),
            kind.remedy};
  }
  for (const auto& spec : checks::specs()) {
    if (known.emplace_back(spec.id) == subject) return explain_check(spec);
  }
  throw InputError(fmt::format("\"{:.80}\" is no Xid, finding or check. The nearest is {}", subject,
                               nearest(subject.substr(0, 80), known)));
}

int explain_command(const std::vector<std::string>& words, const std::string& format) {
  auto subject = lower(trim(fmt::format("{}", fmt::join(words, " "))));
  // The text report puts a code in brackets.
  std::erase_if(subject, [](char letter) { return letter == '[' || letter == ']'; });
  const auto said = explain(subject);
  print(format == "json"
            ? dump(encode(said), 2) + "\n"
            : render::wrap("", said.title) + render::wrap("Meaning  ", said.meaning) +
                  render::wrap("Action   ", said.action) + render::wrap("Remedy   ", name_of(said.remedy)));
  return 0;
}

}  // namespace

CommandSpec describe_explain() {
  const auto flags = std::make_shared<ExplainFlags>();
  CommandSpec command("explain", "Say what an Xid, a finding or a check means, and what to do",
                      [flags] { return explain_command(flags->subject, flags->format); });
  command.add("SUBJECT", flags->subject, "xid N, sxid N, the code of a finding, or a check").required();
  add_format_flag(command, flags->format, {"text", "json"});
  return command;
}

}  // namespace gpuvet::cli
