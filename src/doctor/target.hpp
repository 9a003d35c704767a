// What the doctor is asked about, and where its processes would start.
#pragma once

#include "doctor/python/interpreter.hpp"

namespace gpuvet::doctor {

struct Target {
  TargetKind kind = TargetKind::shell;
  std::string name;
  Variables variables;
  Path current;
  /// The program, which may be unknown. Its RPATH serves what it opens.
  std::optional<Path> program;
  /// The library that was named; of a process, all that it has mapped.
  std::vector<std::string> opened;
  std::vector<std::string> replaced;
  /// The Python that was named, that the library belongs to, or that the shell would start.
  std::optional<Interpreter> python;
};

/// Empty for this shell; or a path, a command on PATH, or a process's id. Throws InputError.
Target find_target(const std::string& argument);

}  // namespace gpuvet::doctor
