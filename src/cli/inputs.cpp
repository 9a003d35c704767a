#include "cli/inputs.hpp"
#include <fmt/format.h>
#include "checks/catalog.hpp"
#include "cli/all_findings.hpp"
#include "cli/input_file.hpp"
#include "formats/order_file.hpp"
#include "formats/tar.hpp"
#include "os/files.hpp"
#include "stored/report_json.hpp"
#include "verdict/rules/time/run_summary.hpp"

namespace gpuvet::cli {

namespace {

/// Empty for a folder that --out did not write.
std::string report_in(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const char* name : {"report.json", "cluster.json"}) {
    if (std::filesystem::is_regular_file(folder / name, ignored)) return folder / name;
  }
  return "";
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

Content content_of(os::TextFile& file) {
  if (formats::is_tar(file.start())) {
    const auto archive = file.rest(4 * max_report_bytes);
    if (const auto report = formats::file_in_tar(archive, "report.json")) return parse_any_report(*report);
    throw InputError("it is an archive with no report.json. Unpack it, and give its folder");
  }
  formats::Sorter sorter;
  if (const auto start = trim(file.start());
      start.starts_with('{') && !contains(start.substr(0, 4096), "Hardware Error") &&
      !contains(start.substr(0, 200), "\"nvbandwidth\"") && !contains(start.substr(0, 200), "\"DCGM ")) {
    const auto json = file.rest(max_report_bytes);
    if (contains(json, "\"schema\"") || !contains(json, "\"DCGM ")) return parse_any_report(json);
    sorter.add(json);
  }
  for (auto piece = file.next(); !piece.empty(); piece = file.next()) sorter.add(piece);
  return sorter.finish();
}

/// Hidden ones are left out.
void add_files(const std::string& path, std::vector<std::string>& files, int depth = 0) {
  constexpr int deepest = 8;
  if (!is_folder(path) || !report_in(path).empty()) return files.push_back(path);
  if (depth == deepest) throw InputError(path + ": folders nest deeper than 8 levels");
  for (const auto& name : os::list_folder(path)) {
    if (!name.starts_with('.')) add_files(std::filesystem::path(path) / name, files, depth + 1);
  }
}

}  // namespace

void refuse_as_unknown(const std::string& path) {
  throw InputError(fmt::format("{}: it is none of what gpuvet reads: {}", path, formats::known_evidence));
}

Content load_content(const std::string& path) {
  const auto name = is_folder(path) && !report_in(path).empty() ? report_in(path) : path;
  try {
    os::TextFile file(name, formats::max_evidence_bytes);
    return content_of(file);
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

std::vector<std::string> files_under(const std::vector<std::string>& paths) {
  std::vector<std::string> names;
  for (const auto& path : paths) add_files(path, names);
  return names;
}

AnyReport load_any_report(const std::vector<std::string>& paths) {
  const auto names = files_under(paths);
  if (names.empty()) throw InputError(paths.front() + ": it holds no file");
  std::optional<Report> run;
  std::vector<formats::EvidenceFile> files;
  for (const auto& name : names) {
    auto content = load_content(name);
    if (auto* saved = std::get_if<AnyReport>(&content)) {
      if (names.size() == 1) return std::move(*saved);
      if (run || !std::holds_alternative<Report>(*saved))
        throw InputError(name + ": report takes one run of one machine. gpuvet compare takes several");
      run = std::get<Report>(std::move(*saved));
      continue;
    }
    auto& hosts = std::get<std::vector<formats::HostEvidence>>(content);
    if (hosts.empty()) refuse_as_unknown(name);
    for (auto& host : hosts)
      files.push_back({names.size() > 1 ? std::filesystem::path(name).filename() : "", std::move(host)});
  }
  return formats::join_evidence(std::move(files), run);
}

Report load_report(const std::vector<std::string>& paths) {
  auto any = load_any_report(paths);
  if (auto* report = std::get_if<Report>(&any)) return std::move(*report);
  throw InputError(paths.front() +
                   ": it is a cluster's report, and one node's is needed; those are in the folder nodes beside it");
}

void load_order_and_baseline(const ReportFlags& flags, std::optional<Order>& order,
                             std::optional<RunSummary>& baseline) {
  if (flags.expect)
    order = parse_file(*flags.expect, formats::max_order_bytes, [](std::string_view text) {
      return formats::parse_order(text, checks::specs(), all_findings());
    });
  if (!flags.baseline) return;
  const auto earlier = load_report({*flags.baseline});
  try {
    baseline = verdict::baseline_of(earlier);
  } catch (const InputError& error) {
    throw InputError(*flags.baseline + ": " + error.what());
  }
}

}  // namespace gpuvet::cli
