// Which environment a `python` belongs to, and where that looks for packages. Nothing is run.
#pragma once

#include "doctor/loader.hpp"

namespace gpuvet::doctor {

struct Interpreter {
  Path prefix;
  /// With links followed.
  std::optional<Path> program;
  /// In the order of sys.path.
  std::vector<Path> sites;
};

/// Of an environment's folder, or of a site-packages.
Interpreter interpreter_in(const Path& prefix, const Variables& variables);

/// Of a program, a link to one, or a shim of pyenv's. Empty for any other script.
std::optional<Interpreter> interpreter_at(const Path& python, const Variables& variables);

/// The active virtual or conda environment, or else that of the `python` on PATH.
std::optional<Interpreter> active_interpreter(const Variables& variables);

/// Each program of this name, in the order of PATH.
std::vector<Path> on_path(const std::string& command, const Variables& variables);

}  // namespace gpuvet::doctor
