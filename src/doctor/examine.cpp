#include "doctor/examine.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.hpp"
#include "doctor/copies.hpp"
#include "doctor/system.hpp"
#include "doctor/target.hpp"
#include "inventory/host/host.hpp"
#include "os/mapped_file.hpp"
#include "toolkits/components.hpp"

namespace gpuvet::doctor {
namespace {

using toolkits::is_cuda_name;

std::string name_of_object(const Loaded& object) {
  return contains(object.name, "/") ? object.elf->soname.value_or(object.path.filename()) : object.name;
}

/// Other symbols of a plug-in may be its host program's to give.
bool is_cuda_symbol(const std::string& symbol) {
  const auto plain = symbol.substr(std::min(symbol.size(), symbol.find_first_not_of('_')));
  const bool driver =
      plain.size() > 2 && plain.starts_with("cu") && std::isupper(static_cast<unsigned char>(plain[2])) != 0;
  return driver || is_cuda_name("lib" + plain);
}

/// From cudart's name, or else from the compiler that built its device code.
std::optional<CudaVersion> cuda_of(const UsedLibrary& library, std::string_view bytes) {
  if (library.name.starts_with("libcudart.so."))
    return CudaVersion::of(library.used->version.value_or(library.name.substr(13)));
  if (library.code.empty()) return std::nullopt;
  int newest_isa = 0;
  for (const auto& [images, containers] : library.code) {
    for (const auto& image : images) newest_isa = std::max(newest_isa, image.ptx ? image.isa : 0);
  }
  if (newest_isa > 0) return cuda_of_ptx(newest_isa);
  const auto release = compiler_release_in(bytes);
  return release.known() ? std::optional(CudaVersion::of(*release)) : std::nullopt;
}

class Examination {
 public:
  explicit Examination(const DoctorOptions& options)
      : options_(options),
        target_(find_target(options.target)),
        paths_(options.root, target_.variables, target_.current),
        copies_(paths_, options.root, target_.sites) {
    paths_.wheel_folders = target_.wheel_folders;
    facts_ = {.kind = target_.kind, .target = target_.name, .empty_path_element = paths_.has_empty_element};
    facts_.replaced = target_.replaced;
  }

  Environment run() {
    const auto named =
        target_.kind == TargetKind::library ? std::optional<Path>(target_.opened.at(0)) : target_.program;
    if (named && paths_.read(*named) == nullptr) {
      // Such as a shim of pyenv's.
      if (target_.kind != TargetKind::python && target_.kind != TargetKind::process)
        throw InputError(target_.name + " is no ELF program or library; for a script, name its interpreter");
      target_.program.reset();
    }
    if (target_.kind == TargetKind::shell) target_.opened = names_in_reach();
    note_driver();
    if (target_.kind == TargetKind::process) {
      auto image = start(Route::mapped);
      for (const auto& file : target_.opened) image.open(file, Route::mapped);
      note_image(image);
    } else {
      note_image(start(Route::path));
      for (const auto& library : target_.opened) {
        auto image = start(Route::path);
        image.open(library);
        note_image(image);
      }
    }
    facts_.compilers = find_compilers(target_.variables["PATH"]);
    facts_.gpus = options_.capability ? std::vector{TargetGpu{"the GPU that --arch names", options_.capability}}
                                      : find_gpus(options_.root);
    return facts_;
  }

 private:
  Image start(Route via) {
    Image image(paths_);
    if (target_.program) image.open(*target_.program, via);
    return image;
  }

  /// The SONAMEs of CUDA's libraries that a program started from this shell would find.
  std::vector<std::string> names_in_reach() {
    std::set<std::string> names;
    for (const auto& name : paths_.names()) {
      if (!is_cuda_name(name) || !toolkits::is_library_name(name)) continue;
      const auto found = paths_.candidates(name, nullptr);
      if (!found.empty() && (found[0].elf->soname == name || (found[0].damaged && !name.ends_with(".so"))))
        names.insert(name);
    }
    return {names.begin(), names.end()};
  }

  /// cudart opens the first name at run time, and some Python packages the second.
  void note_driver() {
    auto& software = facts_.software;
    software.kernel_module = inventory::read_module_version(options_.root);
    for (const std::string name : {"libcuda.so.1", "libcuda.so"}) {
      auto image = start(Route::path);
      for (const auto& file : target_.opened) {
        if (target_.kind == TargetKind::process && Path(file).filename().string().starts_with("libcuda.so"))
          image.open(file, Route::mapped);
      }
      const Loaded* driver = image.open(name);
      if (driver == nullptr || (name == "libcuda.so" && noted_.contains(driver->elf))) continue;
      note_object(*driver, name);
      if (name == "libcuda.so.1" && !facts_.libraries.back().used->stub)
        software.driver = facts_.libraries.back().used->version;
    }
    if (options_.driver) {
      software.kernel_module = CudaVersion::of(*options_.driver).major >= 100 ? Text(*options_.driver) : Text();
      // A forward-compatibility library would win over the named driver's too.
      const bool compat = !facts_.libraries.empty() && contains(facts_.libraries.front().used->path, "/compat");
      if (!compat || !software.kernel_module.known()) software.driver = software.kernel_module;
    }
    software.cuda_driver =
        (software.driver.known() ? software.driver : software.kernel_module).map([](const auto& version) {
          return cuda_of_driver(version).text();
        });
    if (options_.driver && !software.driver.known()) software.cuda_driver = *options_.driver;
  }

  void note_image(const Image& image) {
    for (const auto& object : image.objects) note_object(object, name_of_object(object));
    for (const auto& [name, asker] : image.missing) {
      const bool matters =
          is_cuda_name(name) || target_.kind == TargetKind::program || target_.kind == TargetKind::library;
      if (!matters || std::ranges::count(facts_.libraries, name, &UsedLibrary::name) > 0) continue;
      auto& library = facts_.libraries.emplace_back(UsedLibrary{name, asker->path.lexically_normal()});
      for (const auto& copy : copies_.others(name, asker, nullptr)) library.others.push_back(describe_copy(copy));
    }
    // What a missing or damaged library would have given is no news.
    if (!image.missing.empty() || std::ranges::any_of(image.objects, &Loaded::damaged)) return;
    for (const auto& object : image.objects) {
      if (checked_.insert(object.elf).second) note_symbols(image, object);
    }
  }

  void note_object(const Loaded& object, const std::string& name) {
    if (!noted_.insert(object.elf).second) return;
    const os::MappedFile file(object.path);
    UsedLibrary library{
        name, object.parent == nullptr || contains(object.name, "/") ? "" : object.parent->path.lexically_normal(),
        describe_copy(object)};
    // The driver and the compilers' libraries hold code that is not the user's to match.
    if (!object.damaged && !name.starts_with("libcuda.") && !name.starts_with("libnv"))
      library.code = toolkits::read_device_code(file.bytes());
    // A lone container in one of NVIDIA's libraries, such as cuFFTW, is the empty one that linking leaves.
    if (is_cuda_name(name) && library.code.size() == 1 && library.code.begin()->second == 1) library.code.clear();
    if (library.code.empty() && !is_cuda_name(name) && !object.damaged) return;
    library.cubins = architectures_of(library.code, false);
    library.ptx = architectures_of(library.code, true);
    library.cuda = cuda_of(library, file.bytes());
    for (const auto& copy : copies_.others(name, object.parent, object.elf))
      library.others.push_back(describe_copy(copy));
    facts_.libraries.push_back(std::move(library));
  }

  void note_symbols(const Image& image, const Loaded& object) {
    for (const auto& [name, node] : object.elf->needed_versions) {
      const Loaded* provider = image.find(name);
      const auto has_node = [&](const ElfFile& elf) {
        return elf.version_nodes.empty() || contains(elf.version_nodes, node);
      };
      if (provider != nullptr && !has_node(*provider->elf))
        return note_missing("version " + node, object, {provider}, has_node);
    }
    std::vector<const Loaded*> providers;
    for (const auto& name : object.elf->needed) {
      if (const Loaded* provider = image.find(name); provider != nullptr && is_cuda_name(name))
        providers.push_back(provider);
    }
    if (providers.empty()) return;
    for (const auto& symbol : object.elf->undefined) {
      const auto defines = [&](const ElfFile& elf) { return elf.defines(symbol); };
      if (std::ranges::any_of(image.objects, [&](const Loaded& any) { return defines(*any.elf); })) continue;
      const auto before = facts_.missing_symbols.size();
      note_missing(symbol, object, providers, defines);
      if (facts_.missing_symbols.back().would_work || is_cuda_symbol(symbol) || target_.kind == TargetKind::program)
        return;
      facts_.missing_symbols.resize(before);
    }
  }

  void note_missing(const std::string& symbol, const Loaded& object, const std::vector<const Loaded*>& providers,
                    const std::function<bool(const ElfFile&)>& works) {
    auto& missing = facts_.missing_symbols.emplace_back(MissingSymbol{symbol, object.path.lexically_normal()});
    for (const Loaded* provider : providers) {
      const auto name = name_of_object(*provider);
      if (providers.size() == 1 || contains(symbol, name.substr(3, name.find('.') - 3)))
        missing.used = describe_copy(*provider);
      for (const auto& copy : copies_.others(name, &object, provider->elf)) {
        if (copy.damaged || !works(*copy.elf) || describe_copy(copy).stub) continue;
        missing.used = describe_copy(*provider);
        missing.would_work = describe_copy(copy);
        return;
      }
    }
  }

  const DoctorOptions& options_;
  Target target_;
  SearchPaths paths_;
  Copies copies_;
  Environment facts_;
  std::set<const ElfFile*> noted_, checked_;
};

}  // namespace

Environment examine(const DoctorOptions& options) { return Examination(options).run(); }

}  // namespace gpuvet::doctor
