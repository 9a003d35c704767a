#pragma once

#include <string>
#include <vector>

namespace gpuvet::os {

/// A shared library loaded on demand. It stays loaded: NVIDIA's libraries start threads that outlive their users.
class Library {
 public:
  /// Tries the loader's own search, then each of `folders`.
  explicit Library(const std::string& soname, const std::vector<std::string>& folders = {});

  bool loaded() const { return handle_ != nullptr; }
  /// The loader's words, where it is not loaded.
  const std::string& error() const { return error_; }

  /// Null where the library or the symbol is missing.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

 private:
  void* address(const char* name) const;
  void* handle_ = nullptr;
  std::string error_;
};

}  // namespace gpuvet::os
