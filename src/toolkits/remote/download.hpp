// HTTP and HTTPS through libcurl, which checks certificates and honours the proxy variables.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "os/files.hpp"

namespace gpuvet::toolkits {

struct RemoteFile {
  std::optional<std::int64_t> bytes, modified;
};

/// What the server says of a file; nothing where it does not answer.
RemoteFile ask_server(const std::string& url);

/// Appends what `file` lacks, and tries again after a fault, waiting longer each time. Throws InputError.
void download(const std::string& url, const os::Descriptor& file,
              const std::function<void(std::int64_t bytes)>& progress);

}  // namespace gpuvet::toolkits
