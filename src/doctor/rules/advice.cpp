#include "doctor/rules/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "doctor/frameworks.hpp"

namespace gpuvet::doctor {
namespace {

std::string path_command(const std::vector<std::string>& folders) {
  return fmt::format("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                     shell_word(fmt::format("{}", fmt::join(folders, ":"))));
}

/// "2.6.0" of "2.6.0+cu124".
std::string public_version(const UsedPackage& package) { return package.version.substr(0, package.version.find('+')); }

CudaVersion cuda_of(const UsedPackage& package) { return CudaVersion::of(package.cuda.value_or("")); }

/// The releases for which PyTorch keeps an index of wheels, the most wanted first.
constexpr auto torch_indexes = std::to_array<CudaVersion>({{13, 0}, {12, 6}, {12, 8}, {11, 8}});

std::vector<std::string> torch_index(Installer installer, CudaVersion cuda) {
  const auto name = cuda.major == 0 ? "cpu" : fmt::format("cu{}{}", cuda.major, cuda.minor);
  if (installer == Installer::uv) return {"--torch-backend", name};
  return {"--index-url", "https://download.pytorch.org/whl/" + name};
}

}  // namespace

Advice take_off_the_path(const LibraryCopy& copy) {
  if (copy.via == Route::ld_library_path)
    return {fmt::format("Take {} out of LD_LIBRARY_PATH, or unload the module that put it there.", copy.folder)};
  if (copy.via == Route::preload) return {fmt::format("Take {} out of LD_PRELOAD.", copy.path)};
  return {fmt::format("Remove the copy in {}, or put the folder of the right one in LD_LIBRARY_PATH.", copy.folder)};
}

const UsedPackage* Adviser::torch() const {
  return !facts_.packages.empty() && framework_of(facts_.packages[0]) == &pytorch() ? facts_.packages.data() : nullptr;
}

bool Adviser::fits(CudaVersion cuda) const {
  const auto serves = [&](int capability) {
    const auto dropped = toolkit_that_drops(capability);
    return cuda >= first_toolkit_for(capability) && (!dropped || cuda < *dropped);
  };
  return driver_starts(facts_.driver_cuda().value_or(cuda), cuda) && std::ranges::all_of(facts_.capabilities(), serves);
}

std::optional<CudaVersion> Adviser::fitting_cuda(std::optional<int> major) const {
  const auto* found = std::ranges::find_if(
      torch_indexes, [&](CudaVersion cuda) { return cuda.major == major.value_or(cuda.major) && fits(cuda); });
  return found == torch_indexes.end() ? std::nullopt : std::optional(*found);
}

std::string Adviser::command(Installer installer, std::string_view verb, const std::vector<std::string>& words) const {
  const std::filesystem::path prefix = facts_.prefix.value_or("");
  const auto python = shell_word(prefix / "bin/python3");
  auto line = fmt::format("{} -m pip {}{}", python, verb, verb == "uninstall" ? " --yes" : "");
  if (installer == Installer::uv) line = fmt::format("uv pip {} --python {}", verb, python);
  if (installer == Installer::conda)
    line = fmt::format("conda {} --prefix {} --channel conda-forge", verb, shell_word(prefix));
  for (const auto& word : words) line += " " + shell_word(word);
  return line;
}

std::string Adviser::install_torch(CudaVersion cuda, const std::string& version) const {
  const auto installer = torch()->installer;
  const bool conda = installer == Installer::conda;
  std::vector<std::string> words{
      conda ? "" : "--force-reinstall",
      std::string(conda ? pytorch().conda : pytorch().pip) + (version.empty() ? "" : "==" + version)};
  for (const auto& package : facts_.packages) {
    if (ships_with_torch(package.name)) words.push_back(package.name);
  }
  const auto build = conda ? std::vector{fmt::format("cuda-version={}", cuda.major)} : torch_index(installer, cuda);
  words.insert(words.end(), build.begin(), build.end());
  std::erase(words, "");
  return command(installer, "install", words);
}

std::string Adviser::install_framework(const UsedPackage& package, CudaVersion cuda) const {
  const Framework& framework = *framework_of(package);
  if (&framework == &pytorch()) return install_torch(cuda, "");
  if (package.installer == Installer::conda && !framework.conda.empty())
    return command(Installer::conda, "install",
                   split(fmt::format("{} cuda-version={}", framework.conda, cuda.major), ' '));
  const auto wanted =
      fmt::format(fmt::runtime(framework.pip), cuda.major, cuda.major < 13 ? framework.before_cuda_13 : "");
  // Builds that differ in name would overwrite each other.
  const bool renamed = contains(package.name, "-cu") && cuda_of(package).major != cuda.major;
  return (renamed ? command(package.installer, "uninstall", {package.name}) + " && " : "") +
         command(package.installer, "install", {"--upgrade", wanted});
}

std::string Adviser::rebuild(const UsedPackage& package) const {
  return command(package.installer, "install",
                 {"--force-reinstall", "--no-deps", "--no-cache-dir", "--no-build-isolation", "--no-binary",
                  package.name, package.name});
}

Advice Adviser::other_build(const UsedPackage& package) const {
  const auto cuda = fitting_cuda();
  const Framework* framework = framework_of(package);
  if (!cuda) return {"Upgrade the driver: it is too old for every CUDA that knows this GPU."};
  if (torch() != nullptr && ships_with_torch(package.name)) return match_torch(package);
  if (framework != nullptr && !framework->pip.empty())
    return {fmt::format("Install a build for CUDA {}:",
                        framework == &pytorch() ? cuda->text() : std::to_string(cuda->major)),
            install_framework(package, *cuda)};
  if (package.installer == Installer::conda)
    return {"Install a build for this machine:",
            command(Installer::conda, "install", {package.name, fmt::format("cuda-version={}", cuda->major)})};
  return {fmt::format("Install its makers' build for CUDA {} and this GPU, or build it here:", cuda->major),
          rebuild(package)};
}

Advice Adviser::code_for(const UsedPackage& package, const UsedLibrary& library, int capability) const {
  // cuDNN's release notes: 9.11 no longer supports GPUs before Turing, which CUDA 12 does.
  if (library.name.starts_with("libcudnn") && toolkit_that_drops(capability) && package.installer != Installer::conda)
    return {"Install the last cuDNN for this GPU:",
            command(package.installer, "install", {fmt::format("nvidia-cudnn-cu{}<9.11", cuda_of(package).major)})};
  auto advice = other_build(package);
  if (package.framework && !advice.command.empty())
    advice.text = "Only a build from source helps if the newest release lacks the code too. " + advice.text;
  return advice;
}

Advice Adviser::match_torch(const UsedPackage& package) const {
  if (torch() == nullptr)
    return {"Install PyTorch:", command(package.installer, "install",
                                        {package.installer == Installer::conda
                                             ? "pytorch-gpu"
                                             : "torch" + (package.torch_pin ? "==" + *package.torch_pin : "")})};
  if (package.installer == Installer::conda)
    return {"Let conda choose builds that go together:",
            command(Installer::conda, "install", {"--force-reinstall", torch()->name, package.name})};
  if (ships_with_torch(package.name)) {
    auto words = torch_index(package.installer, cuda_of(*torch()));
    words.insert(words.begin(), {"--force-reinstall", "torch==" + public_version(*torch()), package.name});
    return {fmt::format("Install the {} that goes with this PyTorch:", package.name),
            command(package.installer, "install", words)};
  }
  const auto index = fitting_cuda(cuda_of(package).major);
  const bool other_cuda = package.cuda && cuda_of(package).major != cuda_of(*torch()).major;
  const bool other_version = package.torch_pin && compare_versions(*package.torch_pin, torch()->version) != 0;
  if (index && (other_cuda || other_version))
    return {fmt::format("Install the PyTorch that {} was built for:", package.name),
            install_torch(*index, package.torch_pin.value_or(public_version(*torch())))};
  return {"Install its makers' build for this PyTorch, or build it here:", rebuild(package)};
}

Advice Adviser::supply(const UsedPackage& package, const std::vector<const UsedLibrary*>& missing) const {
  std::vector<std::string> lost;
  std::vector<std::string> folders;
  std::vector<std::string> wheels;
  const auto add = [](std::vector<std::string>& list, const std::optional<std::string>& item) {
    if (item && !contains(list, *item)) list.push_back(*item);
  };
  bool all_elsewhere = true;
  for (const UsedLibrary* library : missing) {
    const auto real = std::ranges::find_if(library->others, &LibraryCopy::is_sound);
    all_elsewhere = all_elsewhere && real != library->others.end();
    if (real != library->others.end()) add(folders, real->folder);
    add(lost, library->lost_from);
    add(wheels, wheel_with(library->name, cuda_of(package).major));
  }
  if (!lost.empty()) {
    lost.insert(lost.begin(), {"--force-reinstall", "--no-deps"});
    return {"Its file was deleted, as happens when a package that shared it is uninstalled. Put it back:",
            command(package.installer, "install", lost)};
  }
  const bool other_cuda = torch() == nullptr || cuda_of(*torch()).major != cuda_of(package).major;
  if (package.extends_torch && other_cuda) return match_torch(package);
  if (all_elsewhere)
    return {"They are on this machine, where it does not look. Add their folders:", path_command(folders)};
  const Framework* framework = framework_of(package);
  if (!fitting_cuda(cuda_of(package).major) || package.installer == Installer::conda) return other_build(package);
  if (framework != nullptr && !framework->pip.empty()) {
    const auto cuda = framework == &pytorch() ? cuda_of(package) : CudaVersion{std::max(12, cuda_of(package).major), 0};
    return {"Install it together with the CUDA libraries that it needs:", install_framework(package, cuda)};
  }
  if (wheels.empty()) return {};
  return {"Install them, and then run the doctor again, which says whether their folders must be named:",
          command(package.installer, "install", wheels)};
}

Advice Adviser::restore(const UsedPackage& package, const Overwrite& overwrite) const {
  return {fmt::format("Keep {} alone. If something needs {}, give that an environment of its own:", overwrite.wanted,
                      overwrite.by),
          command(package.installer, "uninstall", {overwrite.by}) + " && " +
              command(package.installer, "install",
                      {"--force-reinstall", "--no-deps", overwrite.wanted + "==" + overwrite.wanted_version})};
}

Advice Adviser::meet(const UsedPackage& package, const UnmetNeed& need) const {
  if (need.copy && need.copy->via == Route::ld_library_path) return take_off_the_path(*need.copy);
  return {"Install the version that it declares:", command(package.installer, "install", {need.requirement})};
}

}  // namespace gpuvet::doctor
