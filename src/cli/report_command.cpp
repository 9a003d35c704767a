#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/inputs.hpp"
#include "render/layout.hpp"
#include "verdict/cluster/cluster.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::cli {

int report_command(const std::vector<std::string>& files, const ReportFlags& flags) {
  auto saved = flags.expect || flags.baseline ? load_report(files) : load_any_report(files);
  auto* node = std::get_if<Report>(&saved);
  if (node != nullptr) load_order_and_baseline(flags, node->order, node->baseline);
  const auto show = [&](const auto& report) {
    const auto preface =
        node != nullptr && node->dumped_gpus
            ? ""
            : render::wrap("Recorded ", fmt::format("{} by gpuvet {}. This is a recording, not a new run.",
                                                    report.started, report.version));
    return show_report(verdict::judge(report), flags, flags.format == "text" ? preface : "");
  };
  return std::visit(show, saved);
}

}  // namespace gpuvet::cli
