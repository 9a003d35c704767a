#include "checks/collective/nccl_log.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstdlib>
#include <iostream>

#include "base/text.hpp"
#include "formats/nccl_log.hpp"

namespace gpuvet::checks {
namespace {

std::string descriptor_path(const os::Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

}  // namespace

NcclLog::NcclLog() : file_(memfd_create("nccl-log", MFD_CLOEXEC)) {
  if (file_.get() < 0) os::throw_errno("making room for NCCL's log");
  if (std::getenv("NCCL_DEBUG_FILE") != nullptr) return;
  if (const char* level = std::getenv("NCCL_DEBUG")) wanted_ = lower(level);
  setenv("NCCL_DEBUG", "INFO", wanted_ == "trace" ? 0 : 1);
  // The transports are in the part INIT. A list that starts with ^ names what is left out.
  if (const char* parts = std::getenv("NCCL_DEBUG_SUBSYS"); parts != nullptr && *parts != '^')
    setenv("NCCL_DEBUG_SUBSYS", fmt::format("{},INIT", parts).c_str(), 1);
  setenv("NCCL_DEBUG_FILE", descriptor_path(file_).c_str(), 1);
}

std::string NcclLog::text() const { return os::read_file(descriptor_path(file_), std::size_t{1} << 30U); }

void NcclLog::pass_on() {
  const auto log = text();
  for (const auto& line : split(std::string_view(log).substr(std::exchange(passed_, log.size())), '\n')) {
    if (wanted_ == "info" || wanted_ == "trace" || (wanted_ == "warn" && contains(line, formats::nccl_warning_mark)))
      std::cerr << line + "\n";
  }
}

}  // namespace gpuvet::checks
