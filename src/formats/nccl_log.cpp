#include "formats/nccl_log.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/text.hpp"

namespace gpuvet::formats {

std::string transports_in(std::string_view log) {
  std::set<std::string> found;
  for (const auto& line : split(log, '\n')) {
    const auto via = line.rfind(" via ");
    if (via == std::string::npos || !contains(line, "Channel ")) continue;
    const auto parts = split(line.substr(via + 5), '/');
    if (!parts.empty()) found.insert(parts[0] == "NET" && parts.size() > 1 ? "NET/" + parts[1] : parts[0]);
  }
  return fmt::format("{}", fmt::join(found, "; "));
}

std::string warnings_in(std::string_view log) {
  std::string warnings;
  for (const auto& line : split(log, '\n')) {
    if (const auto mark = line.find(nccl_warning_mark); mark != std::string::npos)
      warnings += "\n" + line.substr(mark + nccl_warning_mark.size());
  }
  return warnings;
}

std::string last_warning_in(std::string_view log) {
  const auto warnings = warnings_in(log);
  return warnings.substr(warnings.rfind('\n') + 1);
}

}  // namespace gpuvet::formats
