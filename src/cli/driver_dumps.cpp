#include "cli/driver_dumps.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cstdlib>
#include "base/text.hpp"
#include "cli/terminal.hpp"
#include "inventory/host/kernel_log.hpp"
#include "os/capture.hpp"
#include "os/files.hpp"

namespace gpuvet::cli {

namespace {

constexpr double smi_seconds = 30, bug_report_seconds = 300;
constexpr int no_such_program = 127;

/// These name more than a report does: the chassis, the chip itself, and other people's programs.
std::string without_identities(const std::string& dump) {
  std::string kept;
  for (std::string_view rest = dump; !rest.empty();) {
    const auto line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (contains(line, "| Processes:")) break;
    const auto colon = line.find(':');
    const auto key = lower(trim(line.substr(0, colon)));
    const bool names = colon != std::string_view::npos &&
                       (contains(key, "serial") || key.ends_with("guid") || key.ends_with("pdi") || key == "name");
    kept += (names ? std::string(line.substr(0, colon)) + ": redacted" : std::string(line)) + "\n";
  }
  return kept;
}

void add_bug_report(BundleFiles& files) {
  const char* name = "nvidia-bug-report.log.gz";
  std::string folder = std::filesystem::temp_directory_path() / "gpuvet-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) os::throw_errno(folder);
  ProgressLine progress;
  progress.show("nvidia-bug-report.sh ...");
  // Its safe mode leaves out the queries that hang a sick machine.
  const auto run = os::capture({"nvidia-bug-report.sh", "--safe-mode"}, bug_report_seconds, folder);
  try {
    files.contents[name] = os::read_file(std::filesystem::path(folder) / name, 128U << 20U);
  } catch (const std::system_error&) {
    files.left_out.push_back(
        fmt::format("{}: nvidia-bug-report.sh {}", name,
                    run.status == no_such_program ? "is not installed" : "wrote none; it needs root"));
  }
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

}  // namespace

void add_driver_dumps(const std::string& root, const Redaction* redaction, BundleFiles& files) {
  const auto add = [&](const std::string& name, const std::string& text) {
    if (redaction != nullptr && text.find('\0') != std::string::npos)
      return files.left_out.push_back(name + ": it is binary, and cannot be redacted");
    files.contents[name] = redaction != nullptr ? redaction->apply(without_identities(text)) : text;
  };
  if (const auto lines = inventory::read_gpu_log_lines(root); lines.known()) add("kernel.log", *lines);
  if (const auto version = inventory::read_text(std::filesystem::path(root) / "proc/driver/nvidia/version");
      version.known())
    add("driver-version.txt", *version + "\n");

  for (const auto& [name, flags] : {std::pair{"query", "-q"},
                                    {"table", ""},
                                    {"topology", "topo -m"},
                                    {"nvlink-status", "nvlink -s"},
                                    {"nvlink-errors", "nvlink -e"}}) {
    const auto run = os::capture(split(fmt::format("nvidia-smi {}", flags), ' '), smi_seconds);
    if (run.status != no_such_program && !run.output.empty()) add(fmt::format("nvidia-smi-{}.txt", name), run.output);
    if (run.status && run.status != no_such_program) continue;
    files.left_out.push_back(
        run.status ? "nvidia-smi's dumps: it is not installed"
                   : fmt::format("nvidia-smi's other dumps: nvidia-smi {} did not end in {} s", flags, smi_seconds));
    break;
  }
  if (redaction == nullptr) return add_bug_report(files);
  files.left_out.emplace_back(
      "nvidia-bug-report.log.gz: it holds binary dumps, addresses and user names, and cannot be redacted");
}

}  // namespace gpuvet::cli
