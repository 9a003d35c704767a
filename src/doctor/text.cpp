#include "doctor/text.hpp"

#include <fmt/format.h>

#include "render/layout.hpp"
#include "render/text/report_text.hpp"

namespace gpuvet::doctor {
namespace {

render::Row copy_row(const std::string& name, const char* fate, const LibraryCopy& copy) {
  return {name, fate, copy.stub ? "stub" : copy.version.value_or(""),
          fmt::format("{} ({})", copy.path, route_text(copy.via))};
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
    rows.push_back(library.used ? copy_row(library.name, "used", *library.used)
                                : render::Row{library.name, {"missing", render::Tone::bad}});
    for (const auto& other : library.others) rows.push_back(copy_row("", "loses", other));
  }
  return text + "\n" + render::table(rows, 4, colour) + "\n" +
         render::findings_text({.findings = environment.findings}, colour) + "Verdict  " +
         render::verdict_word(environment.verdict, colour) + "\n";
}

}  // namespace gpuvet::doctor
