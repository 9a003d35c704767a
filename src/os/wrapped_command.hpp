// Runs a user's command as a shell would, and keeps a bounded copy of its output.
//
// The command must never depend on this process. It is not killed when we die, and its output is passed on by small
// processes of their own, which outlive us. So it never gets a broken pipe because of us.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace gpuvet::os {

class OutputRelay;

class WrappedCommand {
 public:
  /// Make it after an Interrupt and before any thread. When the command ends, this process is sent SIGTERM, which ends
  /// whatever waits on that Interrupt. Throws std::system_error where the command cannot be started.
  explicit WrappedCommand(const std::vector<std::string>& arguments);
  WrappedCommand(const WrappedCommand&) = delete;
  WrappedCommand& operator=(const WrappedCommand&) = delete;
  /// Waits for the command.
  ~WrappedCommand();

  pid_t pid() const { return pid_; }
  bool has_ended() const { return status_ >= 0; }

  /// Waits until the command has ended and its output has been passed on. Gives its exit status, or 128 plus the
  /// signal that ended it.
  int wait();

  /// The start and the end of what it wrote. Standard output is left out where that is a terminal, which the command
  /// keeps for itself.
  std::string output() const;

 private:
  pid_t pid_ = -1;
  std::atomic<int> status_ = -1;
  std::vector<std::unique_ptr<OutputRelay>> relays_;
  std::jthread waiter_;
};

}  // namespace gpuvet::os
