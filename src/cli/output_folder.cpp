#include "cli/output_folder.hpp"

#include <unistd.h>

#include <system_error>

#include "cli/terminal.hpp"
#include "formats/report_json.hpp"
#include "os/files.hpp"
#include "render/html/report_page.hpp"
#include "render/redaction.hpp"
#include "render/text/cluster_text.hpp"
#include "render/text/log_text.hpp"

namespace gpuvet::cli {

OutputFolder::OutputFolder(std::optional<std::filesystem::path> folder, bool redact)
    : folder_(std::move(folder)), redact_(redact) {
  if (!folder_) return;
  std::filesystem::create_directories(*folder_);
  if (access(folder_->c_str(), W_OK) != 0) os::throw_errno("--out " + folder_->string());
}

void OutputFolder::save(const Report& report) {
  if (!folder_) return;
  const auto shown = redact_ ? redacted(report) : report;
  write({{"report.json", to_json(shown)},
         {"report.html", render::report_html(shown)},
         {"gpu.log", render::log_text(shown)}});
}

void OutputFolder::save(const ClusterReport& report) {
  if (folder_) write({{"cluster.json", to_json(report)}, {"cluster.html", render::cluster_html(report)}});
}

void OutputFolder::write(const std::map<std::string, std::string>& files) {
  try {
    for (const auto& [name, content] : files) os::replace_file(*folder_ / name, content);
    failure_.reset();
    saved_ = true;
  } catch (const std::system_error& error) {
    failure_ = error.what();
    // An earlier run's verdict must not stand for this one's.
    for (const auto& [name, content] : saved_ ? std::map<std::string, std::string>{} : files)
      unlink((*folder_ / name).c_str());
  }
}

int OutputFolder::conclude(int status) const {
  if (!failure_) return status;
  complain("the report could not be saved: " + *failure_);
  return status == 0 ? 2 : status;
}

}  // namespace gpuvet::cli
