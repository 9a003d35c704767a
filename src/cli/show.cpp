// Sends a judged report or comparison where the flags say, in their format.
#include <unistd.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "formats/report_json.hpp"
#include "os/files.hpp"
#include "render/answer.hpp"
#include "render/export/comparison_formats.hpp"
#include "render/export/prometheus.hpp"
#include "render/export/report_formats.hpp"
#include "render/export/table_formats.hpp"
#include "render/html/report_page.hpp"
#include "render/html/timeline_drawing.hpp"
#include "render/redaction.hpp"
#include "render/text/cluster_text.hpp"
#include "render/text/history_text.hpp"
#include "render/text/report_text.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::cli {
namespace {

bool in_colour(const ReportFlags& flags) { return !flags.to && use_colour(); }

std::string formatted(const Report& report, const ReportFlags& flags) {
  if (flags.format == "json") return to_json(report);
  if (flags.format == "html") return render::report_html(report);
  if (flags.format == "markdown") return render::report_markdown(report);
  if (flags.format == "csv") return render::report_csv(report);
  if (flags.format == "junit") return render::report_junit(report, flags.strict);
  if (flags.format == "prometheus") return render::report_prometheus(report);
  if (flags.format == "line") return render::answer_line(report);
  return flags.format == "brief" ? render::brief_line(report) : render::report_text(report, in_colour(flags));
}

std::string formatted(const ClusterReport& report, const ReportFlags& flags) {
  if (flags.format == "json") return to_json(report);
  if (flags.format == "html") return render::cluster_html(report);
  if (flags.format == "text") return render::cluster_text(report, in_colour(flags));
  return formatted(render::as_report(report), flags) +
         (flags.format == "markdown" ? render::table_markdown(render::node_table(report)) : "");
}

std::string formatted(const Comparison& comparison, const ReportFlags& flags) {
  if (flags.format == "json") return to_json(comparison);
  if (flags.format == "html") return render::comparison_html(comparison);
  if (flags.format == "markdown") return render::comparison_markdown(comparison);
  if (flags.format == "csv") return render::comparison_csv(comparison);
  if (flags.format == "junit") return render::comparison_junit(comparison, flags.strict);
  if (flags.format == "prometheus") return render::comparison_prometheus(comparison);
  if (flags.format == "line") return render::answer_line(render::as_report(comparison));
  return flags.format == "brief" ? render::brief_line(render::as_report(comparison))
                                 : render::comparison_text(comparison, in_colour(flags));
}

template <class Judged>
int show_judged(const Judged& report, const ReportFlags& flags, const std::string& preface) {
  return deliver(preface + formatted(flags.redact ? redacted(report) : report, flags), report.verdict, flags);
}

}  // namespace

void check_destination(const std::string& file, const std::string& flag) {
  const auto kind = std::filesystem::symlink_status(file);
  if (file.empty() || (std::filesystem::exists(kind) && !std::filesystem::is_regular_file(kind)))
    throw InputError(flag + file + ": only a plain file can be replaced");
  if (access((std::filesystem::absolute(file).parent_path() / ".").c_str(), W_OK) != 0) os::throw_errno(flag + file);
}

int deliver(const std::string& text, Verdict verdict, const ReportFlags& flags) {
  const int status = verdict::exit_status(verdict, flags.strict);
  if (flags.to) {
    try {
      os::replace_file(*flags.to, text);
      return status;
    } catch (const std::system_error& error) {
      complain(std::string("the output could not be saved, and goes to standard output: ") + error.what());
    }
  }
  print(text);
  return flags.to && status == 0 ? 2 : status;
}

int show_report(const Report& report, const ReportFlags& flags, const std::string& preface) {
  return show_judged(report, flags, preface);
}
int show_report(const ClusterReport& report, const ReportFlags& flags, const std::string& preface) {
  return show_judged(report, flags, preface);
}
int show_history(const HistoryView& history, const ReportFlags& flags) {
  const auto& format = flags.format;
  return deliver(format == "json"   ? to_json(history)
                 : format == "html" ? render::history_html(history)
                 : format == "text" ? render::history_text(history, in_colour(flags))
                                    : formatted(render::as_report(history), flags),
                 history.verdict, flags);
}
int show_comparison(const Comparison& comparison, const ReportFlags& flags) {
  return deliver(formatted(comparison, flags), comparison.verdict, flags);
}

}  // namespace gpuvet::cli
