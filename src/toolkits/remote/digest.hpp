// The checksums with which downloads and installers are verified.
#pragma once

#include <string>
#include <string_view>

namespace gpuvet::toolkits {

/// In lower-case hexadecimal.
std::string sha256_of(std::string_view bytes);
std::string md5_of(std::string_view bytes);
/// In decimal, as POSIX's cksum gives it. No library has this CRC.
std::string cksum_of(std::string_view bytes);

}  // namespace gpuvet::toolkits
