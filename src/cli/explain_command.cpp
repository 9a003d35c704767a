#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <charconv>
#include "base/codec.hpp"
#include "base/pattern.hpp"
#include "checks/catalog.hpp"
#include "cli/all_findings.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "cli/why.hpp"
#include "formats/evidence/merger.hpp"
#include "formats/evidence/splitter.hpp"
#include "hardware/xids.hpp"
#include "os/files.hpp"
#include "render/layout.hpp"
#include "verdict/judge.hpp"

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
  if (!of_switch && (xid.first == xid_kernel_exception || xid.first == xid_illegal_address))
    return "A program causes it. Test the GPU only if different programs meet it in the same place again and again.";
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
      if (xid.kind == XidKind::program)
        return "Look at the program that was running, for example under compute-sanitizer.";
      return xid.kind == XidKind::software ? "If it returns, update the driver."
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

Explanation explain_kind(const FindingKind& kind) {
  const char* effect = "Where it warns or fails, its message gives the evidence.";
  if (kind.remedy == Remedy::none) effect = "It is advice, and leaves a pass as it is.";
  if (kind.blocks) effect = "Where it warns, something was not tested, and the verdict is incomplete.";
  return {std::string(kind.meaning), fmt::format("{}. {}", kind.meaning, effect), std::string(kind.action),
          kind.remedy};
}

/// Judges the line as `gpuvet report` would judge a log that has nothing else.
std::optional<Explanation> explain_log_line(const std::string& line) {
  formats::Splitter splitter("the line");
  splitter.add(line + "\n");
  std::vector<formats::FileEvidence> files;
  files.push_back(splitter.finish());
  if (files.front().hosts.empty()) return std::nullopt;
  const auto report = verdict::judge(formats::merge_evidence(std::move(files)));
  for (const auto& finding : report.judgement.findings) {
    // These say that one line is too little to judge a machine by.
    if (finding.code.starts_with("dump.") || finding.code == verdict::code.run_not_tested.code) continue;
    return Explanation{finding.title, finding.message, finding.advice(), finding.remedy};
  }
  return std::nullopt;
}

/// The same for a line of a job's output, as `gpuvet why` would read it.
std::optional<Explanation> explain_job_line(const std::string& line) {
  const os::Descriptor memory(memfd_create("line", MFD_CLOEXEC));
  if (!os::write_all(memory.get(), line + "\n")) return std::nullopt;
  try {
    const auto report = explain_job({.paths = {fmt::format("/proc/self/fd/{}", memory.get())}});
    const Finding* worst = report.judgement.worst();
    if (worst == nullptr || report.judgement.verdict == Verdict::incomplete) return std::nullopt;
    return Explanation{worst->title, worst->message, worst->advice(), worst->remedy};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Explanation explain(const std::string& text) {
  static const Pattern number_alone{R"(^\d+$)"};
  static const Pattern xid_alone{R"(^(?P<family>s?xid)[\s:=#-]*(?P<number>\S*)$)"};
  static const Pattern xid_in_a_line{R"(\b(?P<family>s?xid)\s*(?:\([^)]*\))?[\s:=#]*(?P<number>\d+)\b)"};
  // The text report puts a code in brackets.
  static const Pattern code_in_a_line{R"(\[(?P<code>[a-z]+\.[a-z_0-9]+)\])"};
  const auto subject = lower(text);
  if (number_alone.found_in(subject)) return explain_xid(false, subject);

  const auto bracketed = code_in_a_line.search(subject);
  const auto name = bracketed ? bracketed.text("code") : subject;
  const auto explain_name = [&]() -> std::optional<Explanation> {
    for (const auto& kind : all_findings()) {
      if (kind.code == name) return explain_kind(kind);
    }
    for (const auto& spec : checks::specs()) {
      if (spec.id == name) return explain_check(spec);
    }
    return std::nullopt;
  };
  for (const Pattern* pattern : {&xid_in_a_line, &xid_alone}) {
    if (const auto xid = pattern->search(subject)) return explain_xid(xid["family"] == "sxid", xid["number"]);
  }
  if (const auto named = explain_name()) return *named;
  if (const auto logged = explain_log_line(text)) return *logged;
  if (const auto printed = explain_job_line(text)) return *printed;

  if (contains(subject, " "))
    throw InputError(
        "gpuvet knows no fault in that line. gpuvet report reads a whole kernel log, and gpuvet why a job's output");
  std::vector<std::string> known;
  for (const auto& kind : all_findings()) known.emplace_back(kind.code);
  for (const auto& spec : checks::specs()) known.push_back(spec.id);
  throw InputError(fmt::format("\"{:.80}\" is no Xid, finding or check. The nearest is {}", subject,
                               nearest(subject.substr(0, 80), known)));
}

int explain_command(const std::vector<std::string>& words, const std::string& format) {
  const auto said = explain(std::string(trim(fmt::format("{}", fmt::join(words, " ")))));
  print(format == "json"
            ? dump(encode(said), 2) + "\n"
            : render::wrap("", said.title) + render::wrap("Meaning  ", said.meaning) +
                  render::wrap("Action   ", said.action) + render::wrap("Remedy   ", name_of(said.remedy)));
  return 0;
}

}  // namespace

CommandSpec describe_explain() {
  const auto flags = std::make_shared<ExplainFlags>();
  CommandSpec command("explain", "Say what an Xid, a log line, a finding or a check means, and what to do",
                      [flags] { return explain_command(flags->subject, flags->format); });
  command
      .add("SUBJECT", flags->subject,
           "The number of an Xid, sxid N, a line of a log, the code of a finding, or a check")
      .required();
  add_format_flag(command, flags->format, {"text", "json"});
  command.examples = {{"Look up an Xid", "gpuvet explain 79"},
                      {"Paste a line of the kernel log", "gpuvet explain 'NVRM: Xid (PCI:0000:3b:00): 48, pid=812'"},
                      {"Look up a finding", "gpuvet explain power.limit"}};
  return command;
}

}  // namespace gpuvet::cli
