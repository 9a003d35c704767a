// Writes results, messages and progress to the terminal.
#pragma once

#include <string>
#include <string_view>

#include <optional>
#include "os/files.hpp"
#include "os/stopwatch.hpp"

namespace gpuvet::cli {

/// Whether it is a terminal that can move its cursor.
bool is_terminal(int descriptor);

/// Whether standard output is a terminal that wants colour.
bool use_colour();

/// The variable COLUMNS, or else the width of the terminal on standard output. Empty for a pipe or a file.
std::optional<std::size_t> terminal_columns();

/// Writes to standard output. Throws where that fails, so that a full disk cannot pass for a result.
void print(std::string_view text);

/// One line on standard error, after the program's name.
void complain(std::string_view message);

/// A line on standard error that rewrites itself and is gone at the end. It is silent where that is no terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { show(""); }
  void show(std::string_view text) const;
  /// As show(), and where there is no terminal, a plain line every few seconds.
  void show_or_log(std::string_view text);

 private:
  bool enabled_;
  os::Stopwatch since_logged_;
};

/// While it lives, nothing reaches standard error, from this process or from the workers and their libraries.
class Silence {
 public:
  explicit Silence(bool wanted);
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence();

 private:
  os::Descriptor kept_;
};

/// "30s", "10m", "1.5h", "500ms" or a number of seconds. Throws InputError, naming `flag`.
double parse_seconds(const std::string& text, std::string_view flag);

}  // namespace gpuvet::cli
