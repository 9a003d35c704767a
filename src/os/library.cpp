#include "os/library.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace gpuvet::os {

Library::Library(const std::string& soname, const std::vector<std::string>& folders)
    : handle_(dlopen(soname.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) error_ = dlerror();
  for (auto folder = folders.begin(); handle_ == nullptr && folder != folders.end(); ++folder) {
    handle_ = dlopen((std::filesystem::path(*folder) / soname).c_str(), RTLD_LAZY | RTLD_LOCAL);
  }
}

void* Library::address(const char* name) const { return handle_ == nullptr ? nullptr : dlsym(handle_, name); }

}  // namespace gpuvet::os
