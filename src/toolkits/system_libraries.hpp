// The libraries of the census are loaded on demand, so that `gpuvet run` starts without them.
#pragma once

#include "os/library.hpp"

#define ELF(function) ::gpuvet::toolkits::libelf().find<decltype(function)>(#function)
#define ARCHIVE(function) ::gpuvet::toolkits::libarchive().find<decltype(function)>(#function)
#define LIBCURL(function) ::gpuvet::toolkits::libcurl().find<decltype(function)>(#function)
#define LIBCRYPTO(function) ::gpuvet::toolkits::libcrypto().find<decltype(function)>(#function)

namespace gpuvet::toolkits {

// Each throws std::runtime_error, naming the package, where its library is missing.
const os::Library& libelf();
const os::Library& libarchive();
const os::Library& libcurl();
const os::Library& libcrypto();

}  // namespace gpuvet::toolkits
