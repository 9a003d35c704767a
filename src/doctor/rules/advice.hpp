// The commands that mend a Python environment, in the words of its own installer.
#pragma once

#include "doctor/rules/causes.hpp"

namespace gpuvet::doctor {

class Adviser {
 public:
  explicit Adviser(const Environment& facts) : facts_(facts) {}

  /// For a package that has no code which this GPU and driver can run.
  Advice other_build(const UsedPackage& package) const;
  /// The same, where one library that it loads lacks the code.
  Advice code_for(const UsedPackage& package, const UsedLibrary& library, int capability) const;
  /// For an extension that does not fit the PyTorch that is installed.
  Advice match_torch(const UsedPackage& package) const;
  /// For the libraries that a package misses.
  Advice supply(const UsedPackage& package, const std::vector<const UsedLibrary*>& missing) const;
  Advice restore(const UsedPackage& package, const Overwrite& overwrite) const;
  Advice meet(const UsedPackage& package, const UnmetNeed& need) const;

  /// The installed PyTorch, or null.
  const UsedPackage* torch() const;

 private:
  /// Of the releases that frameworks are built for, the best for these GPUs and this driver.
  std::optional<CudaVersion> fitting_cuda(std::optional<int> major = {}) const;
  bool fits(CudaVersion cuda) const;
  std::string command(Installer installer, std::string_view verb, const std::vector<std::string>& words) const;
  std::string rebuild(const UsedPackage& package) const;
  std::string install_torch(CudaVersion cuda, const std::string& version) const;
  std::string install_framework(const UsedPackage& package, CudaVersion cuda) const;

  const Environment& facts_;
};

/// For a copy that wins, and should not.
Advice take_off_the_path(const LibraryCopy& copy);

}  // namespace gpuvet::doctor
