// Finds the other copies of a library, beside the one that the loader chooses.
#pragma once

#include "doctor/loader.hpp"

namespace gpuvet::doctor {

/// Every copy of a library that the machine has: on the search paths, and in its toolkits.
class Copies {
 public:
  /// `near` is the target's own environment.
  Copies(SearchPaths& paths, const Path& root, const std::vector<toolkits::Site>& near);

  /// All but `used`.
  std::vector<Candidate> others(const std::string& name, const Loaded* asker, const ElfFile* used);

 private:
  SearchPaths& paths_;
  /// By the name up to ".so".
  std::multimap<std::string, Path> installed_;
};

/// With its version, from its real name, its wheel, or the header beside it.
LibraryCopy describe_copy(const Candidate& candidate);

}  // namespace gpuvet::doctor
