#include "doctor/text.hpp"

#include <fmt/format.h>

#include "doctor/rules/causes.hpp"
#include "render/layout.hpp"
#include "render/text/report_text.hpp"

namespace gpuvet::doctor {
namespace {

render::Row copy_row(const std::string& name, const char* fate, const LibraryCopy& copy,
                     const Environment& environment) {
  // Within the environment, which is named above, the path starts at the package.
  constexpr std::string_view site = "-packages/";
  const auto at =
      environment.prefix && copy.path.starts_with(*environment.prefix) ? copy.path.find(site) : std::string::npos;
  return {name, fate, copy.stub ? "stub" : copy.version.value_or(""),
          fmt::format("{} ({})", at == std::string::npos ? copy.path : copy.path.substr(at + site.size()),
                      route_text(copy.via))};
}

std::string outlook_text(const UsedPackage& package) {
  const bool ran = package.trial && package.trial->passed;
  const auto see = fmt::format("[{}]", package.reason.value_or(""));
  switch (package.outlook) {
    case Outlook::runs:
      return ran ? "ran a kernel on " + package.trial->outcome
                 : "will run on this GPU and driver" + (package.first_call ? ", after " + *package.first_call : "");
    case Outlook::at_risk: return (ran ? "ran a kernel, and may fail in other uses " : "may fail on this GPU ") + see;
    case Outlook::cpu_only: return "will not use a GPU";
    case Outlook::fails: return "will not run on this GPU and driver " + see;
    case Outlook::unknown: break;
  }
  return "loads, and there is no GPU and driver to check it against";
}

std::string framework_lines(const Environment& environment) {
  std::string text;
  for (const auto& package : environment.packages) {
    if (!package.framework) continue;
    text += render::wrap("", fmt::format("{} {}, built for {}: {}", package.name, package.version,
                                         package.cuda ? "CUDA " + *package.cuda : "the CPU", outlook_text(package)));
  }
  return text.empty() ? "" : "\n" + text;
}

}  // namespace

std::string doctor_text(const Environment& environment, bool colour) {
  const auto& software = environment.software;
  auto text = render::wrap(
      "For      ",
      environment.kind == TargetKind::shell
          ? "this shell"
          : fmt::format("the {} {}", environment.kind == TargetKind::python ? "environment" : name_of(environment.kind),
                        environment.target));
  if (software.cuda_driver.known()) {
    text += render::wrap("Driver   ",
                         fmt::format("runs CUDA {}; library {}, kernel module {}", *software.cuda_driver,
                                     software.driver.value_or("unknown"), software.kernel_module.value_or("unknown")));
  }
  for (const auto& gpu : environment.gpus)
    text += render::wrap("GPU      ", gpu.name + (gpu.capability ? fmt::format(", sm_{}", *gpu.capability) : ""));
  std::vector<render::Row> rows;
  rows.reserve(environment.compilers.size());
  for (const auto& compiler : environment.compilers) {
    rows.push_back(
        {rows.empty() ? "nvcc" : "", rows.empty() ? "used" : "loses", compiler.version.value_or(""), compiler.path});
  }
  for (const auto& library : environment.libraries) {
    rows.push_back(library.used ? copy_row(library.name, "used", *library.used, environment)
                                : render::Row{library.name, {"missing", render::Tone::bad}});
    for (const auto& other : library.others) rows.push_back(copy_row("", "loses", other, environment));
  }
  text += "\n" + render::table(rows, 4, colour) + "\n";
  return text + render::findings_text(environment.judgement.findings, {}, colour) +
         render::verdict_line(environment.judgement, "", colour) + framework_lines(environment);
}

}  // namespace gpuvet::doctor
