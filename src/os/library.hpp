// Loads an optional shared library at run time.
#pragma once

#include <string>

namespace gpuvet::os {

/// A shared library loaded on demand. It stays loaded: NVIDIA's libraries start threads that outlive their users.
class Library {
 public:
  /// A path, or a name for the loader's own search.
  explicit Library(const std::string& soname);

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
