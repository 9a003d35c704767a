#include "toolkits/system_libraries.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <libelf.h>

#include <stdexcept>

namespace gpuvet::toolkits {
namespace {

os::Library required(std::initializer_list<const char*> sonames, const char* package) {
  for (const char* soname : sonames) {
    if (os::Library library(soname); library.loaded()) return library;
  }
  throw std::runtime_error(fmt::format("this needs {}, which Debian and Ubuntu have in {}", *sonames.begin(), package));
}

}  // namespace

const os::Library& libelf() {
  static const auto library = required({"libelf.so.1"}, "libelf1");
  [[maybe_unused]] static const auto started = library.find<decltype(elf_version)>("elf_version")(EV_CURRENT);
  return library;
}

const os::Library& libarchive() {
  static const auto library = required({"libarchive.so.13"}, "libarchive13");
  return library;
}

const os::Library& libcurl() {
  static const auto library = required({"libcurl.so.4", "libcurl-gnutls.so.4"}, "libcurl4");
  [[maybe_unused]] static const auto started =
      library.find<decltype(curl_global_init)>("curl_global_init")(CURL_GLOBAL_DEFAULT);
  return library;
}

const os::Library& libcrypto() {
  static const auto library = required({"libcrypto.so.3", "libcrypto.so.1.1"}, "libssl3");
  return library;
}

}  // namespace gpuvet::toolkits
