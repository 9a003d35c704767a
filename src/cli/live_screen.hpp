// Lines on standard error that are redrawn in place, and are gone at the end. It changes no mode of the terminal for
// longer than one write, so nothing needs to be restored if the process is killed.
#pragma once

#include <string>

namespace gpuvet::cli {

class LiveScreen {
 public:
  LiveScreen() = default;
  LiveScreen(const LiveScreen&) = delete;
  LiveScreen& operator=(const LiveScreen&) = delete;
  ~LiveScreen();

  /// Whether standard error is a terminal, with this process in the foreground.
  static bool is_visible();

  /// Where `text` is taller than the terminal, the lines before its last are left out.
  void show(const std::string& text);

 private:
  std::size_t lines_ = 0;
};

}  // namespace gpuvet::cli
