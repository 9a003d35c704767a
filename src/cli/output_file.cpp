#include "cli/output_file.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "base/text.hpp"

namespace gpuvet::cli {
namespace {

/// The file need not exist yet, as with a new history database.
bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::exists(one, error)) return fs::equivalent(one, other, error);
  const auto resolved = fs::weakly_canonical(fs::absolute(one, error), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(other, error), error);
}

/// It follows links, as the commands that read folders do.
bool folder_holds(const std::filesystem::path& folder, const std::filesystem::path& file,
                  std::set<std::filesystem::path>& visited) {
  std::error_code ignored;
  if (!visited.insert(std::filesystem::canonical(folder, ignored)).second) return false;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (entry.is_directory(ignored) ? folder_holds(entry, file, visited) : is_same_file(entry, file)) return true;
  }
  return false;
}

}  // namespace

void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  // No command reads a page, so one may be kept up to date beside the files that it shows.
  const bool may_be_read = std::filesystem::exists(output, ignored) && !output.ends_with(".html");
  std::set<std::filesystem::path> visited;
  for (const auto& input : inputs) {
    if (is_same_file(input == "-" ? "/dev/stdin" : input, output))
      throw InputError(fmt::format("{} is an input of this command, so it cannot be the output too", output));
    if (may_be_read && std::filesystem::is_directory(input, ignored) && folder_holds(input, output, visited))
      throw InputError(fmt::format("{} is in the input folder {}, so it cannot be the output too", output, input));
  }
}

void protect_inputs(const ReportFlags& flags, std::vector<std::string> inputs, const std::optional<std::string>& out) {
  if (flags.expect) inputs.push_back(*flags.expect);
  if (flags.baseline) inputs.push_back(*flags.baseline);
  if (flags.to) refuse_to_overwrite(*flags.to, inputs);
  if (!out) return;
  for (const std::string name : {"report.json", "cluster.json", "report.html", "cluster.html", "gpu.log"}) {
    const auto file = std::filesystem::path(*out) / name;
    refuse_to_overwrite(file, inputs);
    if (flags.to && flags.format != "json" && name.ends_with(".json") && is_same_file(file, *flags.to))
      throw InputError(fmt::format("--to {} would replace the report that --out writes", *flags.to));
  }
}

}  // namespace gpuvet::cli
