#include "doctor/python/imports.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/text.hpp"
#include "inventory/sysfs.hpp"
#include "os/mapped_file.hpp"
#include "toolkits/components.hpp"

namespace gpuvet::doctor {
namespace {

bool name_matches(const std::string& name, std::string_view patterns) {
  return std::ranges::any_of(split(patterns, ' '),
                             [&](const auto& pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

bool is_toolkit_library(std::string_view name) {
  return toolkits::is_cuda_name(name) && !name.starts_with("libcuda.") && !name.starts_with("libnvidia-");
}

bool links_torch(const ElfFile& elf) { return std::ranges::any_of(elf.needed, is_torch_library); }

std::vector<std::pair<Path, ElfFile>> gpu_libraries(const std::vector<const Package*>& members) {
  std::vector<std::pair<Path, ElfFile>> found;
  for (const Package* package : members) {
    for (const auto& library : package->libraries) {
      // A bundled copy of one of NVIDIA's counts where something loads it.
      const auto elf = toolkits::is_cuda_name(library.path.filename().string()) &&
                               library.path.filename().string().starts_with("lib")
                           ? std::nullopt
                           : links_of(library.path);
      if (elf && (elf->has_fatbin || links_torch(*elf) || std::ranges::any_of(elf->needed, is_toolkit_library)))
        found.emplace_back(library.path, *elf);
    }
  }
  return found;
}

/// The number in the quotes after a key, as in `cuda: Optional[str] = '12.4'` or `"cuda": "12.x"`.
std::optional<std::string> quoted_version(const std::string& text, std::string_view key) {
  for (const auto& line : split(text, '\n')) {
    const auto at = line.starts_with('{') ? line.find(key) : 0;
    if (at == std::string::npos || !line.substr(at).starts_with(key)) continue;
    const auto quote = line.find_first_of("'\"", at + key.size());
    if (quote == std::string::npos) return std::nullopt;
    auto version = line.substr(quote + 1, line.find_first_of("'\"", quote + 1) - quote - 1);
    if (version.ends_with(".x")) version.resize(version.size() - 2);
    return version;
  }
  return std::nullopt;
}

/// That of the cudart or cuBLAS which a library links.
std::optional<int> linked_major(const ElfFile& elf) {
  for (const auto& name : elf.needed) {
    if (const auto major = cuda_major_of(name)) return major;
  }
  return std::nullopt;
}

}  // namespace

std::optional<ElfFile> links_of(const Path& file) {
  try {
    return toolkits::read_elf_links(os::MappedFile(file).bytes());
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::vector<Path> wheel_libraries(const std::vector<Path>& sites, int cuda_major) {
  std::vector<Path> found;
  for (const auto& site : sites)
    std::ranges::copy(toolkits::matching(site, "nvidia/*/lib/lib*.so*"), std::back_inserter(found));
  // From CUDA 13 on, the toolkit's wheels share a folder.
  std::ranges::stable_sort(found, {}, [&](const Path& file) {
    const std::string folder = file.parent_path().parent_path().filename();
    if (folder == fmt::format("cu{}", cuda_major)) return 0;
    return folder.starts_with("cu1") ? 2 : 1;
  });
  return found;
}

Imports::Imports(const Image& python, const Packages& packages, const std::vector<Path>& sites, LibraryLog& library_log,
                 Environment& facts)
    : python_(python), packages_(packages), sites_(sites), library_log_(library_log), facts_(facts) {}

void Imports::play_all() {
  std::set<const Package*> played;
  for (const auto& framework : frameworks()) {
    const auto subject = find(framework);
    if (!subject) continue;
    played.insert(subject->members.begin(), subject->members.end());
    play(*subject);
  }
  for (const auto& package : packages_.all) {
    if (played.contains(&package) || package.is_nvidias()) continue;
    if (const Subject subject{{&package}, nullptr, gpu_libraries({&package})}; !subject.libraries.empty())
      play(subject);
  }
}

void Imports::play_extension(const Path& file) {
  const auto owners = packages_.owners(file);
  const auto elf = links_of(file);
  if (!elf ||
      (owners.empty() ? !links_torch(*elf) || is_torch_library(file.filename().string()) : owners[0]->is_nvidias()))
    return;
  const Package alone{.name = file.filename()};
  Subject subject{{owners.empty() ? &alone : owners[0]}};
  for (const auto& framework : frameworks()) {
    if (name_matches(subject.members[0]->name, framework.packages)) subject = find(framework).value_or(subject);
  }
  subject.named = file;
  if (subject.framework == nullptr || subject.framework->loads.empty()) subject.libraries = {{file, *elf}};
  if (const auto torch = find(pytorch()); torch && subject.framework != &pytorch() && comes_after_torch(subject))
    play(*torch);
  play(subject);
}

bool Imports::comes_after_torch(const Subject& subject) {
  if (subject.framework != nullptr) return subject.framework->imports_torch;
  const auto* declared = subject.members[0]->requirement("torch");
  return (declared != nullptr && !declared->extra) ||
         std::ranges::any_of(subject.libraries, [](const auto& any) { return links_torch(any.second); });
}

std::optional<Imports::Subject> Imports::find(const Framework& framework) {
  Subject subject{{}, &framework};
  for (const auto& pattern : split(framework.packages, ' ')) {
    for (const auto& package : packages_.all) {
      if (name_matches(package.name, pattern)) subject.members.push_back(&package);
    }
  }
  if (const auto found = files(framework.cuda_file);
      subject.members.empty() && &framework == &pytorch() && !found.empty()) {
    unrecorded_ = {"torch", quoted_version(inventory::read_bytes(found[0]).value_or(""), "__version__").value_or("")};
    subject.members.push_back(&unrecorded_);
  }
  if (subject.members.empty()) return std::nullopt;
  subject.libraries = gpu_libraries(subject.members);
  return subject;
}

/// Each pattern is taken from the first folder of sys.path that has it.
std::vector<Path> Imports::files(std::string_view patterns) const {
  std::vector<Path> found;
  for (const auto& pattern : split(patterns, ' ')) {
    for (const auto& site : sites_) {
      const auto matches = toolkits::matching(site, pattern);
      found.insert(found.end(), matches.begin(), matches.end());
      if (!matches.empty()) break;
    }
  }
  return found;
}

std::optional<std::string> Imports::cuda_of(const Subject& subject) const {
  const Framework* framework = subject.framework;
  if (const auto stated = framework == nullptr ? std::vector<Path>{} : files(framework->cuda_file); !stated.empty())
    return quoted_version(inventory::read_bytes(stated[0]).value_or(""), framework->cuda_key);
  // Of builds for several majors, the one for PyTorch's is used.
  const auto* torch = facts_.packages.empty() || !torch_ ? nullptr : &facts_.packages.front();
  std::optional<int> major;
  for (const auto& [path, elf] : subject.libraries) {
    const auto linked = linked_major(elf);
    if (!major || (torch != nullptr && linked == CudaVersion::of(torch->cuda.value_or("")).major)) major = linked;
  }
  for (const Package* member : subject.members) major = major ? major : member->cuda_label();
  if (major) return std::to_string(*major);
  if (framework == nullptr || framework->opens.empty() || files(framework->loads).empty()) return std::nullopt;
  // It holds the name that it opens.
  const os::MappedFile opener(files(framework->loads)[0]);
  for (const int known : {13, 12, 11}) {
    if (contains(opener.bytes(), *soname_in(split(framework->opens, ' ')[0], known))) return std::to_string(known);
  }
  return std::nullopt;
}

/// A package is trusted to load its own libraries, and those of the packages that it declares.
std::map<std::string, Path> Imports::last_resorts(const Subject& subject, int cuda_major) const {
  std::map<std::string, Path> found;
  const bool follows = subject.framework == nullptr || subject.framework->loads.empty();
  auto reached = subject.members;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Package& package = *reached[next];
    for (const auto& library : package.libraries) found.emplace(library.path.filename(), library.path);
    for (const auto& requirement : package.requirements) {
      const Package* other = packages_.find(requirement.name);
      // cuda-toolkit has nothing but extras.
      if (follows && other != nullptr && (!requirement.extra || package.name == "cuda-toolkit") &&
          !name_matches(other->name, pytorch().packages) && std::ranges::count(reached, other) == 0)
        reached.push_back(other);
    }
  }
  // A wheel of libraries alone, such as cuTENSOR's, is loaded by another package, which sees to what it needs.
  const auto is_plain = [](const Package::Library& library) {
    return library.path.filename().string().starts_with("lib");
  };
  const Package& first = *subject.members[0];
  if (subject.framework != nullptr ? subject.framework->falls_back_to_wheels
                                   : first.cuda_label() && std::ranges::all_of(first.libraries, is_plain)) {
    for (const auto& file : wheel_libraries(sites_, cuda_major)) found.emplace(file.filename(), file);
  }
  return found;
}

void Imports::preload(Image& image, const Framework& framework, const std::string& version, int cuda_major) const {
  const auto* preload = std::ranges::find_if(framework.preloads, [&](const Framework::Preload& any) {
    return !any.since.empty() && compare_versions(version, any.since) >= 0;
  });
  if (preload == framework.preloads.end()) return;
  const auto wheels = wheel_libraries(sites_, cuda_major);
  for (const auto& stem : split(preload->stems, ' ')) {
    const auto file = std::ranges::find(wheels, Path(soname_in(stem, cuda_major).value_or("")), &Path::filename);
    if (file != wheels.end()) image.open(*file, Route::wheel);
  }
}

void Imports::load_framework(Image& image, const Subject& subject, int cuda_major) const {
  const Framework& framework = *subject.framework;
  const Loaded* opener = nullptr;
  for (const auto& file : files(framework.loads)) {
    // JAX may have the plug-ins of two majors.
    if (contains(file.string(), "/xla_cuda1") && !contains(file.string(), fmt::format("/xla_cuda{}", cuda_major)))
      continue;
    const Loaded* opened = image.open(file);
    if (opener == nullptr) opener = opened;
  }
  for (const auto& stem : split(opener == nullptr ? "" : framework.opens, ' ')) {
    auto name = soname_in(stem, cuda_major);
    // cuDNN has majors of its own, and the package declares which.
    for (const Package* member : subject.members) {
      const auto* cudnn = stem == "cudnn" ? member->requirement(fmt::format("nvidia-cudnn-cu{}", cuda_major)) : nullptr;
      if (const auto least = cudnn == nullptr ? std::nullopt : cudnn->bound(">="))
        name = fmt::format("libcudnn.so.{}", CudaVersion::of(*least).major);
    }
    if (name) image.open_from(*opener, {*name});
  }
  for (const auto& file : files(framework.optional)) image.open(file);
}

/// A package may hold builds for several versions of CUDA or FFmpeg, and take one that loads.
void Imports::load_what_can_be(Image& image, const Subject& subject) const {
  std::vector<Path> whole;
  std::vector<Path> lacking_cuda;
  bool cuda_works = false;
  for (const auto& [path, elf] : subject.libraries) {
    auto attempt = image;
    attempt.open(path);
    bool lacks_cuda = false;
    bool lacks_other = false;
    for (const auto& [name, asker] : std::span(attempt.missing).subspan(image.missing.size())) {
      if (is_toolkit_library(name) || is_torch_library(name)) {
        lacks_cuda = true;
      } else if (!toolkits::is_cuda_name(name)) {
        lacks_other = true;
      }
    }
    // Of builds for several majors, another than PyTorch's is not taken.
    const auto linked = linked_major(elf);
    if (lacks_other || (linked && linked != CudaVersion::of(cuda_of(subject).value_or("")).major)) continue;
    (lacks_cuda ? lacking_cuda : whole).push_back(path);
    cuda_works = cuda_works || (!lacks_cuda && (linked || elf.has_fatbin));
  }
  const auto stem = [](const Path& file) {
    std::string name = file.filename();
    std::erase_if(name, [](char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; });
    return name;
  };
  for (const auto& file : whole) image.open(file);
  for (const auto& file : lacking_cuda) {
    const bool has_twin = std::ranges::count(whole, stem(file), stem) > 0;
    if (!has_twin && (!cuda_works || subject.framework != nullptr || subject.members[0]->cuda_label()))
      image.open(file);
  }
}

void Imports::play(const Subject& subject) {
  const Package& first = *subject.members[0];
  const Framework* framework = subject.framework;
  const bool is_torch = framework == &pytorch();
  UsedPackage used{first.name, first.version, first.installer};
  if (framework != nullptr) used.framework = framework->title;
  used.cuda = cuda_of(subject);
  used.extends_torch =
      !is_torch && std::ranges::any_of(subject.libraries, [](const auto& any) { return links_torch(any.second); });
  used.gpu_optional = framework == nullptr && !used.extends_torch && !first.cuda_label();
  if (const auto* pin = first.requirement("torch"); pin != nullptr && used.extends_torch)
    used.torch_pin = pin->bound("==");

  const int major = CudaVersion::of(used.cuda.value_or("")).major;
  const Image& base = torch_ && comes_after_torch(subject) ? *torch_ : python_;
  const auto import = [&](std::optional<Image>& image, bool with_preloads) {
    image.emplace(base);
    image->last_resorts = last_resorts(subject, major);
    if (framework == nullptr || framework->loads.empty()) return load_what_can_be(*image, subject);
    for (const auto& file : files(framework->first)) image->open(file);
    if (with_preloads) preload(*image, *framework, first.version, major);
    load_framework(*image, subject, major);
  };
  std::optional<Image> own;
  auto& image = is_torch ? torch_ : own;
  const bool on_request = framework != nullptr && !framework->preload_call.empty();
  import(image, !on_request);
  if (const auto absent = image->missing.size(); on_request && absent > 0) {
    import(image, true);
    if (image->missing.size() < absent) used.first_call = framework->preload_call;
    if (!used.first_call) import(image, false);
  }
  // What a library opens only as it is used, such as cuDNN's parts, is not yet there for the packages that follow.
  auto in_use = *image;
  if (subject.named) in_use.open(*subject.named);
  library_log_.note_image(in_use, &base, used.name);

  const auto required = framework == nullptr ? std::vector<Path>{} : files(framework->loads);
  for (const auto& object : in_use.objects) {
    const bool is_own =
        std::ranges::count(subject.libraries, object.path, [](const auto& any) { return any.first; }) > 0;
    if (is_own && !is_torch && object.path != subject.named && std::ranges::count(required, object.path) == 0)
      library_log_.note_object(object, object.soname()).optional = true;
  }
  note_overwrites(in_use, base, subject, used);
  if (framework != nullptr && framework->checks_versions) note_unmet(in_use, subject, used);
  facts_.packages.push_back(std::move(used));
}

void Imports::note_overwrites(const Image& image, const Image& base, const Subject& subject, UsedPackage& used) const {
  const int major = CudaVersion::of(used.cuda.value_or("")).major;
  const auto note = [&](const Path& file) {
    const auto owners = packages_.owners(file);
    const auto is_member = [&](const Package* package) { return std::ranges::count(subject.members, package) > 0; };
    for (const Package* loser : std::span(owners).subspan(std::min<std::size_t>(1, owners.size()))) {
      if (is_member(loser) || (loser->cuda_label() == major && owners[0]->cuda_label() != major))
        used.overwritten.push_back({inventory::resolved(file), loser->name, loser->version, owners[0]->name});
    }
  };
  for (auto place = base.objects.size(); place < image.objects.size(); ++place) note(image.objects[place].path);
  // Packages that are no framework do share bundled files, to no harm.
  for (const Package* member : subject.framework == nullptr ? std::vector<const Package*>{} : subject.members) {
    for (const auto& library : member->libraries) note(library.path);
  }
}

void Imports::note_unmet(const Image& image, const Subject& subject, UsedPackage& used) const {
  const Package* leader = nullptr;
  for (const Package* member : subject.members) {
    if (name_matches(member->name, subject.framework->same_version)) {
      leader = leader == nullptr ? member : leader;
      if (version_numbers(member->version) != version_numbers(leader->version) &&
          member->cuda_label() == CudaVersion::of(used.cuda.value_or("")).major)
        used.unmet.push_back({member->name + "==" + leader->version, member->version});
    }
    for (const auto& requirement : member->requirements) {
      const auto* component = toolkits::component_of_package(requirement.name);
      const auto least = requirement.bound(">=");
      const auto loaded = std::ranges::find_if(image.objects, [&](const Loaded& object) {
        return toolkits::component_of_file(object.soname()) == component;
      });
      if (component == nullptr || !least || loaded == image.objects.end()) continue;
      const auto copy = library_log_.describe(*loaded);
      if (!copy.version.known() || compare_versions(*copy.version, *least) >= 0) continue;
      used.unmet.push_back({requirement.name + requirement.versions, *copy.version,
                            packages_.owners(copy.path).empty() ? std::optional(copy) : std::nullopt});
    }
  }
}

}  // namespace gpuvet::doctor
