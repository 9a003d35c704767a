#include "doctor/python/interpreter.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "inventory/sysfs.hpp"
#include "os/mapped_file.hpp"

namespace gpuvet::doctor {
namespace {

using inventory::resolved;
using toolkits::matching;

/// The lines of a file that are no comment.
std::vector<std::string> listed_in(const Path& file) {
  auto lines = split(inventory::read_text(file).value_or(""), '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
  return lines;
}

std::vector<Path> sites_of(const Path& prefix, const std::optional<Path>& program, const Variables& variables) {
  std::vector<Path> sites;
  const auto add_one = [&](const Path& folder) {
    if (const auto real = resolved(folder); !real.empty() && std::ranges::count(sites, real) == 0)
      sites.push_back(real);
  };
  const std::string name = program ? program->filename() : "";
  const auto add = [&](const std::vector<Path>& more) {
    for (const auto& site : more) {
      // A prefix such as /usr may hold several Pythons.
      const std::string version = site.parent_path().filename();
      if (name.starts_with("python3.") && version.starts_with("python3.") && !version.starts_with(name)) continue;
      add_one(site);
      for (const auto& file : matching(site, "*.pth")) {
        for (const auto& line : listed_in(file)) add_one(site / line);
      }
    }
  };
  std::ranges::for_each(split(value_of(variables, "PYTHONPATH"), ':'), add_one);
  const auto shares = inventory::read_keyed(prefix / "pyvenv.cfg", "include-system-site-packages");
  if (shares.known()) add(toolkits::site_packages_of(prefix));
  if (shares.known() && !contains(lower(*shares), "true")) return sites;
  if (program) {
    const auto packages = "lib/" + name + "/*-packages";
    const auto base = program->parent_path().parent_path();
    if (value_of(variables, "PYTHONNOUSERSITE").empty())
      add(matching(Path(value_of(variables, "HOME")) / ".local", packages));
    add(matching(base / "local", packages));
    if (shares.known()) add(toolkits::site_packages_of(base));
  }
  if (!shares.known()) add(toolkits::site_packages_of(prefix));
  return sites;
}

/// In pyenv's order: its variable, the nearest .python-version, and its own file.
std::vector<std::string> pyenv_versions(const Path& root, const Variables& variables) {
  auto versions = split(value_of(variables, "PYENV_VERSION"), ':');
  for (auto folder = std::filesystem::current_path(); versions.empty(); folder = folder.parent_path()) {
    versions = listed_in(folder / ".python-version");
    if (folder == folder.parent_path()) break;
  }
  if (versions.empty()) versions = listed_in(root / "version");
  versions.emplace_back("system");
  return versions;
}

std::optional<Path> behind_pyenv(const Path& shim, const Variables& variables) {
  const auto root = shim.parent_path().parent_path();
  for (const auto& version : pyenv_versions(root, variables)) {
    if (version == "system") break;
    // "3.11" is the newest 3.11.
    auto installed = matching(root / "versions", version + ".[0-9]*");
    std::ranges::sort(installed, {}, [](const Path& folder) { return version_numbers(folder.filename().string()); });
    if (inventory::present(root / "versions" / version)) installed.push_back(root / "versions" / version);
    if (installed.empty()) return std::nullopt;
    if (auto python = installed.back() / "bin" / shim.filename(); inventory::present(python)) return python;
  }
  for (const auto& python : on_path(shim.filename(), variables)) {
    if (python.parent_path().filename() != "shims") return python;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Path> on_path(const std::string& command, const Variables& variables) {
  std::vector<Path> found;
  for (const Path folder : split(value_of(variables, "PATH"), ':')) {
    if (access((folder / command).c_str(), X_OK) == 0) found.push_back(std::filesystem::absolute(folder / command));
  }
  return found;
}

Interpreter interpreter_in(const Path& prefix, const Variables& variables) {
  const auto python = resolved(prefix / "bin/python3");
  const auto program = python.empty() ? std::nullopt : std::optional(python);
  return {prefix, program, sites_of(prefix, program, variables)};
}

std::optional<Interpreter> interpreter_at(const Path& python, const Variables& variables) {
  const auto real = resolved(python);
  if (!std::filesystem::is_regular_file(real) || access(real.c_str(), R_OK) != 0) return std::nullopt;
  // A virtual environment is found from the link itself, and any other from where it leads.
  const auto beside = resolved(python.parent_path().parent_path());
  const bool is_virtual = inventory::present(beside / "pyvenv.cfg");
  if (const os::MappedFile file(real); !is_virtual && !toolkits::is_elf(file.bytes())) {
    const auto behind = contains(file.bytes(), "PYENV_ROOT") ? behind_pyenv(real, variables) : std::nullopt;
    return behind && resolved(*behind) != real ? interpreter_at(*behind, variables) : std::nullopt;
  }
  const auto prefix = is_virtual ? beside : real.parent_path().parent_path();
  return Interpreter{prefix, real, sites_of(prefix, real, variables)};
}

std::optional<Interpreter> active_interpreter(const Variables& variables) {
  auto pythons = on_path("python", variables);
  if (pythons.empty()) pythons = on_path("python3", variables);
  auto first = pythons.empty() ? std::nullopt : interpreter_at(pythons[0], variables);
  std::vector<Path> active;
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto prefix = resolved(value_of(variables, name)); !prefix.empty()) active.push_back(prefix);
  }
  // Where both are set, the one that was activated last is first on PATH.
  if (active.empty() || (first && std::ranges::count(active, first->prefix) > 0)) return first;
  return interpreter_in(active[0], variables);
}

}  // namespace gpuvet::doctor
