#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/inputs.hpp"
#include "render/layout.hpp"
#include "verdict/cluster/cluster.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::cli {

int report_command(const std::string& file, const ReportFlags& flags) {
  auto saved = flags.expect || flags.baseline ? load_report(file) : load_any_report(file);
  auto* node = std::get_if<Report>(&saved);
  if (node != nullptr) load_order_and_baseline(flags, node->order, node->baseline);
  const auto show = [&](const auto& report) {
    const auto maker = node != nullptr && node->dumped_gpus ? "nvidia-smi" : "gpuvet " + report.version;
    const auto preface =
        render::wrap("Recorded ", fmt::format("{} by {}. This is a recording, not a new run.", report.started, maker));
    return show_report(verdict::judge(report), flags, flags.format == "text" ? preface : "");
  };
  return std::visit(show, saved);
}

}  // namespace gpuvet::cli
