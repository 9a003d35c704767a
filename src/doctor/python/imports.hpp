// Plays the import of each Python package that uses CUDA or PyTorch, from its files alone.
#pragma once

#include "doctor/frameworks.hpp"
#include "doctor/library_log.hpp"

namespace gpuvet::doctor {

class Imports {
 public:
  /// `python` is the interpreter as it starts.
  Imports(const Image& python, const Packages& packages, const std::vector<Path>& sites, LibraryLog& library_log,
          Environment& facts);

  /// Each framework, and then each other package.
  void play_all();
  /// One library of a package, or one extension of PyTorch's, which is named by its file. Any other is left alone.
  void play_extension(const Path& file);

 private:
  /// One package, or those that a framework consists of.
  struct Subject {
    std::vector<const Package*> members;
    const Framework* framework = nullptr;
    /// Its libraries that link CUDA or PyTorch, or hold device code.
    std::vector<std::pair<Path, ElfFile>> libraries = {};
    /// The library that the doctor was asked about.
    std::optional<Path> named = {};
  };

  std::optional<Subject> find(const Framework& framework);
  static bool comes_after_torch(const Subject& subject);
  void play(const Subject& subject);
  std::vector<Path> files(std::string_view patterns) const;
  std::optional<std::string> cuda_of(const Subject& subject) const;
  std::map<std::string, Path> last_resorts(const Subject& subject, int cuda_major) const;
  void preload(Image& image, const Framework& framework, const std::string& version, int cuda_major) const;
  void load_framework(Image& image, const Subject& subject, int cuda_major) const;
  void load_what_can_be(Image& image, const Subject& subject) const;
  void note_overwrites(const Image& image, const Image& base, const Subject& subject, UsedPackage& used) const;
  void note_unmet(const Image& image, const Subject& subject, UsedPackage& used) const;

  const Image& python_;
  const Packages& packages_;
  const std::vector<Path>& sites_;
  LibraryLog& library_log_;
  Environment& facts_;
  /// The process after `import torch`.
  std::optional<Image> torch_;
  /// A PyTorch that was built in place, and has no record.
  Package unrecorded_;
};

/// The libraries of NVIDIA's wheels, with those of one CUDA major first.
std::vector<Path> wheel_libraries(const std::vector<Path>& sites, int cuda_major);

/// Its names and search paths. Empty where it cannot be read.
std::optional<ElfFile> links_of(const Path& file);

}  // namespace gpuvet::doctor
