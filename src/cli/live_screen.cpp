#include "cli/live_screen.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "cli/terminal.hpp"
#include "os/files.hpp"

namespace gpuvet::cli {

LiveScreen::~LiveScreen() {
  if (lines_ > 0) show("");
}

bool LiveScreen::is_visible() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return is_terminal(STDERR_FILENO) && (foreground < 0 || foreground == getpgrp());
}

void LiveScreen::show(const std::string& text) {
  if (!is_visible()) {
    lines_ = 0;
    return;
  }
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  // The cursor needs a line of its own, and cannot move back up into what has scrolled away.
  if (size.ws_row > 2 && lines.size() >= size.ws_row) lines.erase(lines.begin() + size.ws_row - 2, lines.end() - 1);

  // Wrapping is off meanwhile, so that each line takes one row.
  std::string frame = "\x1b[?7l\r";
  if (lines_ > 0) frame += fmt::format("\x1b[{}A", lines_);
  for (const auto& line : lines) frame += "\x1b[K" + line + "\n";
  os::write_all(STDERR_FILENO, frame + "\x1b[J\x1b[?7h");
  lines_ = lines.size();
}

}  // namespace gpuvet::cli
