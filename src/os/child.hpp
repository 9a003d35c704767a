// Starts and ends a child process that cannot outlive its parent.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "os/channel.hpp"

namespace gpuvet::os {

/// A child process with a channel to it. It dies with the thread that made it, and has a process group of its own, so
/// that Ctrl-C reaches only the parent. Its standard output goes to standard error.
class Child {
 public:
  Child(const std::vector<std::string>& arguments, int channel_descriptor);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  Channel& channel() { return channel_; }
  /// The status from waitpid, once it has ended. It never blocks.
  std::optional<int> ended();

  /// Sends TERM, and does not wait.
  void ask_to_end();
  /// Ends them all together: TERM, then KILL. A process stuck inside a driver survives both, so the wait is bounded,
  /// at `patience` for each signal.
  static void stop(const std::vector<Child*>& children, std::chrono::milliseconds patience,
                   std::initializer_list<int> signals = {SIGTERM, SIGKILL});

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
  bool given_up_ = false;
  Channel channel_;
};

}  // namespace gpuvet::os
