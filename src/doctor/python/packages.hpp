// The packages of a Python environment, from the records that pip, uv and conda keep.
#pragma once

#include "doctor/loader.hpp"

namespace gpuvet::doctor {

/// A line of Requires-Dist.
struct Requirement {
  std::string name;
  /// Without spaces or brackets, such as "<10.0,>=9.1".
  std::string versions;
  /// It applies only where an extra is asked for.
  bool extra = false;

  /// What follows an operator such as ">=", if that is there.
  std::optional<std::string> bound(std::string_view relation) const;
};

struct Package {
  struct Library {
    Path path;
    /// As it was installed; 0 where the record does not say.
    std::uintmax_t bytes = 0;
    std::string hash;
  };

  /// In lower case, with hyphens.
  std::string name;
  std::string version;
  /// conda's build string.
  std::string build;
  Installer installer = Installer::pip;
  /// Its site-packages, and its dist-info folder or conda record.
  Path site, record;
  std::vector<Requirement> requirements;
  std::vector<Library> libraries;

  const Requirement* requirement(std::string_view on) const;
  bool is_nvidias() const { return name.starts_with("nvidia-"); }
  /// The CUDA major in a name or version such as cupy-cuda12x, nvidia-cudnn-cu13 or 0.4.23+cuda12.
  std::optional<int> cuda_label() const;
};

class Packages {
 public:
  Packages() = default;
  /// `sites` are in the order of sys.path, and the first package of a name wins.
  Packages(const std::vector<Path>& sites, const Path& prefix);

  const Package* find(std::string_view name) const;
  /// The packages that installed a file. The one whose file it now is comes first.
  std::vector<const Package*> owners(const Path& file) const;
  /// The package that installed a library of this name which is no longer there.
  const Package* lost(const std::string& library) const;

  std::deque<Package> all;

 private:
  std::multimap<Path, std::pair<const Package*, const Package::Library*>> by_file_;
};

}  // namespace gpuvet::doctor
