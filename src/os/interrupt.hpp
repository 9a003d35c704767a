// Lets a loop handle Ctrl-C and the like as an ordinary event.
#pragma once

#include <csignal>
#include <optional>

#include "os/files.hpp"

namespace gpuvet::os {

/// While it lives, SIGINT, SIGTERM and SIGHUP no longer end the process: they make descriptor() readable.
/// Make the first one before any thread. Those made while it lives see the same signal.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  int descriptor() const { return signals_.get(); }
  bool happened() const;
  /// Blocks until a signal is pending, or the time has passed.
  void wait(std::optional<double> seconds = {}) const;
  /// Takes one pending signal, so that it no longer counts. Gives its number, or 0 where there is none.
  int take() const;

 private:
  sigset_t before_{};
  Descriptor signals_;
};

}  // namespace gpuvet::os
