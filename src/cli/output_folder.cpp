#include "cli/output_folder.hpp"

#include <unistd.h>

#include <system_error>

#include "cli/terminal.hpp"
#include "os/files.hpp"
#include "render/html/report_page.hpp"
#include "render/redaction.hpp"
#include "render/text/cluster_text.hpp"
#include "render/text/log_text.hpp"
#include "stored/report_json.hpp"

namespace gpuvet::cli {

std::filesystem::path backup_of(const std::filesystem::path& file) {
  return file.parent_path() / ("." + file.filename().string() + ".previous");
}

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
  failure_.reset();
  // In this order the JSON file comes first, and gets the space if there is not enough for all.
  for (auto file = files.rbegin(); file != files.rend(); ++file) {
    const auto& [name, content] = *file;
    const auto path = *folder_ / name;
    std::error_code ignored;
    const bool is_earlier = names_.insert(name).second && std::filesystem::is_regular_file(path, ignored);
    bool has_backup = false;
    if (is_earlier) {
      unlink(backup_of(path).c_str());
      has_backup = link(path.c_str(), backup_of(path).c_str()) == 0;
    }
    try {
      os::replace_file(path, content);
    } catch (const std::system_error& error) {
      if (!failure_) failure_ = error.what();
      if (has_backup) {
        unlink(path.c_str());
      } else if (is_earlier) {
        std::filesystem::rename(path, backup_of(path), ignored);
      }
    }
  }
}

int OutputFolder::conclude(int status) const {
  if (!failure_) {
    for (const auto& name : names_) unlink(backup_of(*folder_ / name).c_str());
    return status;
  }
  complain("the report could not be saved: " + *failure_);
  for (const auto& name : names_) {
    if (name.ends_with(".json") && access(backup_of(*folder_ / name).c_str(), F_OK) == 0)
      complain("the earlier report is now " + backup_of(*folder_ / name).string());
  }
  return status == 0 ? 2 : status;
}

}  // namespace gpuvet::cli
