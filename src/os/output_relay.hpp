// A process that copies a pipe to one of our descriptors, and keeps the start and the end of the text in shared memory.
// It lives until the pipe's last writer has gone, whatever happens to the process that made it.
#pragma once

#include <sys/types.h>

#include <string>

#include "os/files.hpp"

namespace gpuvet::os {

class OutputRelay {
 public:
  /// Make it before any thread. Throws std::system_error.
  explicit OutputRelay(int destination);
  OutputRelay(const OutputRelay&) = delete;
  OutputRelay& operator=(const OutputRelay&) = delete;
  ~OutputRelay();

  /// The end of the pipe to write to.
  int input() const { return input_.get(); }
  void close_input() { input_ = Descriptor(); }

  /// Waits until all that was written so far has been passed on, but not for a daemon that keeps the pipe open.
  void wait_until_drained() const;

  /// The first MiB, where a job names its ranks and hosts, and the last 15 MiB, where it fails.
  std::string kept_text() const;

 private:
  struct Kept;
  [[noreturn]] void relay(int source, int destination) const;

  Kept* kept_ = nullptr;
  Descriptor input_;
  pid_t pid_ = -1;
};

}  // namespace gpuvet::os
