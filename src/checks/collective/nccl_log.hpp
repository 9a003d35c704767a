// Captures NCCL's own log, which says what transport it used and why it failed.
#pragma once

#include <string>
#include <string_view>

#include "os/files.hpp"

namespace gpuvet::checks {

/// Sends NCCL's log to memory, unless the user has named a file for it. Make it before NCCL is loaded.
class NcclLog {
 public:
  NcclLog();
  std::string text() const;
  /// Writes to standard error what is new, of what the user's NCCL_DEBUG asked for.
  void pass_on();

 private:
  os::Descriptor file_;
  std::string wanted_;
  std::size_t passed_ = 0;
};

}  // namespace gpuvet::checks
