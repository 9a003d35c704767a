// A makeself installer: a shell script, which is read and never run, and then one or more compressed tar archives.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuvet::toolkits {

struct Payload {
  std::string_view bytes;
  /// Empty where the script has none.
  std::string cksum, md5, sha256;
};

bool is_makeself(std::string_view file);

/// Throws InputError where the script is damaged, or its sizes are not the file's.
std::vector<Payload> makeself_payloads(std::string_view file);

/// Throws InputError where a checksum differs.
void verify_payload(const Payload& payload);

}  // namespace gpuvet::toolkits
