#include "doctor/examine.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "doctor/python/imports.hpp"
#include "doctor/python/trial.hpp"
#include "doctor/system.hpp"
#include "doctor/target.hpp"
#include "inventory/host/host.hpp"
#include "inventory/sysfs.hpp"
#include "toolkits/components.hpp"

namespace gpuvet::doctor {
namespace {

class Examination {
 public:
  explicit Examination(const DoctorOptions& options)
      : options_(options),
        target_(find_target(options.target)),
        paths_(options.root, target_.variables, target_.current),
        copies_(paths_, options.root,
                target_.python ? toolkits::sites_in(target_.python->prefix) : std::vector<toolkits::Site>{}),
        packages_(target_.python ? Packages(target_.python->sites, target_.python->prefix) : Packages()),
        facts_{.kind = target_.kind,
               .target = target_.name,
               .replaced = target_.replaced,
               .empty_path_element = paths_.has_empty_element},
        library_log_(facts_, copies_, packages_) {}

  Environment run() {
    const auto named =
        target_.kind == TargetKind::library ? std::optional<Path>(target_.opened.at(0)) : target_.program;
    if (named && paths_.read(*named) == nullptr) {
      if (target_.kind != TargetKind::process)
        throw InputError(target_.name + " is no ELF program or library; for a script, name its interpreter");
      target_.program.reset();
    }
    facts_.gpus = options_.capability ? std::vector{TargetGpu{"the GPU that --arch names", options_.capability}}
                                      : find_gpus(options_.root);
    if (target_.python) play_imports();
    note_driver();
    if (facts_.packages.empty()) note_libraries();
    library_log_.read_device_code();
    std::ranges::stable_partition(facts_.libraries, [](const auto& any) { return any.name.starts_with("libcuda.so"); });
    facts_.compilers = find_compilers(target_.variables["PATH"]);
    if (options_.run) run_trials();
    return facts_;
  }

 private:
  Image start(Route via = Route::path) {
    Image image(paths_);
    if (target_.program) image.open(*target_.program, via);
    return image;
  }

  /// A shell whose Python has packages for the GPU is examined as that environment.
  void play_imports() {
    const auto& python = *target_.python;
    const bool is_extension = target_.kind == TargetKind::library;

    if (python.program && links_of(*python.program)) target_.program = python.program;
    const auto interpreter = start();
    Imports imports(interpreter, packages_, python.sites, library_log_, facts_);
    is_extension ? imports.play_extension(target_.opened[0]) : imports.play_all();
    if (target_.kind != TargetKind::python && facts_.packages.empty()) return target_.program.reset();
    facts_.prefix = python.prefix;
    if (target_.kind != TargetKind::shell) return;
    facts_.kind = TargetKind::python;
    facts_.target = python.prefix;
  }

  /// With no package to go by, each library is taken as opened first, which is the worst case.
  void note_libraries() {
    const auto via = target_.kind == TargetKind::process ? Route::mapped : Route::path;
    auto program = start(via);
    if (via == Route::mapped) {
      for (const auto& file : target_.opened) program.open(file, via);
      return library_log_.note_image(program);
    }
    library_log_.note_image(program);
    const auto wheels =
        target_.kind == TargetKind::python ? wheel_libraries(target_.python->sites, 0) : std::vector<Path>{};
    for (const auto& file : wheels) program.last_resorts.emplace(file.filename(), file);
    auto opened = target_.kind == TargetKind::shell ? names_in_reach() : target_.opened;
    opened.insert(opened.end(), wheels.begin(), wheels.end());
    if (target_.kind == TargetKind::python && !toolkits::matching(target_.python->prefix, "conda-meta").empty()) {
      for (const auto& file : toolkits::matching(target_.python->prefix, "lib/lib*.so.*")) {
        if (toolkits::is_cuda_name(file.filename().string())) opened.push_back(file);
      }
    }
    for (const auto& library : opened) {
      auto image = program;
      image.open(library);
      library_log_.note_image(image, &program);
    }
  }

  /// The SONAMEs of CUDA's libraries that a program started from this shell would find.
  std::vector<std::string> names_in_reach() {
    std::set<std::string> names;
    for (const auto& name : paths_.names()) {
      if (!toolkits::is_cuda_name(name) || !toolkits::is_library_name(name)) continue;
      const auto found = paths_.candidates(name, nullptr);
      if (!found.empty() && (found[0].elf->soname == name || (found[0].damaged && !name.ends_with(".so"))))
        names.insert(name);
    }
    return {names.begin(), names.end()};
  }

  /// Null where the program would find none.
  const UsedLibrary* note_driver_as(const std::string& name, bool only_if_new) {
    auto image = start();
    for (const auto& file : target_.opened) {
      if (target_.kind == TargetKind::process && Path(file).filename().string().starts_with("libcuda.so"))
        image.open(file, Route::mapped);
    }
    const Loaded* driver = image.open(name);
    return driver == nullptr || (only_if_new && library_log_.has_noted(*driver))
               ? nullptr
               : &library_log_.note_object(*driver, name);
  }

  void note_driver() {
    auto& software = facts_.software;
    software.kernel_module = inventory::read_module_version(options_.root);
    // cudart opens this name at run time.
    if (const UsedLibrary* driver = note_driver_as("libcuda.so.1", false)) {
      if (!driver->used->stub) software.driver = driver->used->version;
      const auto is_hosts = [&](const LibraryCopy& copy) {
        return copy.version.known() && copy.version.value_or("") == software.kernel_module.value_or("");
      };
      facts_.forward_compatibility =
          software.driver.known() && !is_hosts(*driver->used) &&
          (contains(driver->used->path, "compat") || std::ranges::any_of(driver->others, is_hosts));
    } else {
      facts_.no_driver_library =
          !options_.driver && !find_gpus(options_.root).empty() &&
          std::ranges::none_of(facts_.replaced, [](const auto& file) { return contains(file, "/libcuda."); });
    }
    // Some Python packages open this one.
    note_driver_as("libcuda.so", true);
    if (options_.driver) {
      software.kernel_module = CudaVersion::of(*options_.driver).major >= 100 ? Text(*options_.driver) : Text();
      // A forward-compatibility library would win over the named driver's too.
      facts_.forward_compatibility = facts_.forward_compatibility && software.kernel_module.known();
      if (!facts_.forward_compatibility) software.driver = software.kernel_module;
    }
    software.cuda_driver =
        (software.driver.known() ? software.driver : software.kernel_module).map([](const auto& version) {
          return cuda_of_driver(version).text();
        });
    if (options_.driver && !software.driver.known()) software.cuda_driver = *options_.driver;
  }

  void run_trials() {
    if (facts_.kind != TargetKind::python || !target_.python->program)
      throw InputError("--run needs a Python environment with a framework in it: activate one, or name its folder");
    // A virtual environment must be started through its own link.
    const auto link = target_.python->prefix / "bin/python3";
    const auto python = inventory::resolved(link) == *target_.python->program ||
                                inventory::present(target_.python->prefix / "pyvenv.cfg")
                            ? link
                            : *target_.python->program;
    for (auto& package : facts_.packages) {
      const Framework* framework = framework_of(package);
      if (framework != nullptr && !framework->trial.empty() && package.cuda)
        package.trial = run_trial(python, *framework, options_.trial_seconds);
    }
  }

  const DoctorOptions& options_;
  Target target_;
  SearchPaths paths_;
  Copies copies_;
  Packages packages_;
  Environment facts_;
  LibraryLog library_log_;
};

}  // namespace

Environment examine(const DoctorOptions& options) { return Examination(options).run(); }

}  // namespace gpuvet::doctor
