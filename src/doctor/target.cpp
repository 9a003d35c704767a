#include "doctor/target.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "inventory/sysfs.hpp"
#include "toolkits/components.hpp"

namespace gpuvet::doctor {
namespace {

using inventory::resolved;
using toolkits::matching;

void add_variable(Variables& variables, const std::string& entry) {
  variables.emplace(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
}

Target process_target(const std::string& pid) {
  const auto folder = Path("/proc") / pid;
  const auto maps = inventory::read_bytes(folder / "maps");
  if (!maps.known()) throw InputError(pid + " is no file, and no process that this user may read");
  Target target{TargetKind::process, pid, {}, resolved(folder / "cwd")};
  for (const auto& entry : split(inventory::read_bytes(folder / "environ").value_or(""), '\0'))
    add_variable(target.variables, entry);
  if (const auto program = resolved(folder / "exe"); !program.empty()) target.program = program;
  for (const auto& line : split(*maps, '\n')) {
    const Path file = line.substr(std::min(line.size(), line.find('/')));
    constexpr std::string_view gone = " (deleted)";
    if (const std::string name = file; name.ends_with(gone)) {
      const auto was = name.substr(0, name.size() - gone.size());
      if (toolkits::is_cuda_name(file.filename().string()) && contains(was, ".so") && !contains(target.replaced, was))
        target.replaced.push_back(was);
    } else if (toolkits::is_library_name(file.filename().string()) && !contains(target.opened, file.string()))
      target.opened.push_back(file);
  }
  return target;
}

/// In the order of sys.path.
std::vector<Path> package_folders(Target& target, const Path& prefix) {
  std::vector<Path> folders;
  const auto add = [&](const std::vector<Path>& more) { folders.insert(folders.end(), more.begin(), more.end()); };
  std::ranges::copy(split(target.variables["PYTHONPATH"], ':'), std::back_inserter(folders));
  const auto shares = inventory::read_keyed(prefix / "pyvenv.cfg", "include-system-site-packages");
  if (shares.known()) add(toolkits::site_packages_of(prefix));
  if (shares.known() && !contains(*shares, "true")) return folders;
  if (target.program) {
    const auto packages = "lib/" + target.program->filename().string() + "/*-packages";
    const auto base = target.program->parent_path().parent_path();
    if (target.variables["PYTHONNOUSERSITE"].empty())
      add(matching(Path(target.variables["HOME"]) / ".local", packages));
    add(matching(base / "local", packages));
    if (shares.known()) add(toolkits::site_packages_of(base));
  }
  if (!shares.known()) add(toolkits::site_packages_of(prefix));
  return folders;
}

void add_python(Target& target, const Path& prefix) {
  target.kind = TargetKind::python;
  if (const auto python = resolved(prefix / "bin/python3"); !target.program && !python.empty()) target.program = python;
  target.sites = toolkits::sites_in(prefix);
  for (const auto& packages : package_folders(target, prefix)) {
    std::ranges::copy(matching(packages, "nvidia/*/lib"), std::back_inserter(target.wheel_folders));
    for (const char* pattern : {"torch/lib/libtorch_global_deps.so", "torch/lib/libtorch_cuda.so",
                                "jax_plugins/*/xla_cuda_plugin.so", "nvidia/*/lib/lib*.so*"}) {
      std::ranges::copy(matching(packages, pattern), std::back_inserter(target.opened));
    }
  }
  for (const auto& file : matching(prefix, "lib/lib*.so.*")) {
    if (!matching(prefix, "conda-meta").empty() && toolkits::is_cuda_name(file.filename().string()))
      target.opened.push_back(file);
  }
}

Path on_path(const std::string& command) {
  for (const Path folder : toolkits::folders_in("PATH")) {
    if (access((folder / command).c_str(), X_OK) == 0) return folder / command;
  }
  return command;
}

}  // namespace

Target find_target(const std::string& argument) {
  Target target{.name = argument, .current = std::filesystem::current_path()};
  for (char** entry = environ; *entry != nullptr; ++entry) add_variable(target.variables, *entry);
  if (argument.empty()) return target;
  const bool is_here = !resolved(argument).empty();
  if (!is_here && argument.find_first_not_of("0123456789") == std::string::npos) return process_target(argument);

  const auto path = std::filesystem::absolute(is_here || contains(argument, "/") ? Path(argument) : on_path(argument));
  if (resolved(path).empty()) throw InputError(argument + ": there is no such file, command or process");
  const std::string file = path.filename();
  if (std::filesystem::is_directory(path)) {
    if (toolkits::site_packages_of(resolved(path)).empty() && matching(path, "conda-meta").empty())
      throw InputError(argument + " is a folder, and no Python or conda environment");
    add_python(target, resolved(path));
  } else if (toolkits::is_library_name(file)) {
    target.kind = TargetKind::library;
    target.opened = {path};
  } else {
    // A program's $ORIGIN has its links followed. A virtual environment is found from the link itself.
    target.kind = TargetKind::program;
    target.program = resolved(path);
    if (file.starts_with("python")) add_python(target, path.parent_path().parent_path());
  }
  return target;
}

}  // namespace gpuvet::doctor
