// Remembers the census of files that were read before.
#pragma once

#include <filesystem>

#include "toolkits/toolkit.hpp"

namespace gpuvet::toolkits {

/// Results by the SHA-256 of their file, under XDG_CACHE_HOME. An alias, such as a file's inode and times or a URL,
/// leads to a result without the file being read. An entry that cannot be read or written is a miss.
class Cache {
 public:
  Cache();

  /// For downloads and spooled libraries. It is made on demand.
  std::filesystem::path scratch() const;

  std::optional<Toolkit> find(const std::string& sha256) const;
  std::optional<Toolkit> find_alias(const std::string& alias) const;
  void keep(const std::string& sha256, const Toolkit& toolkit) const;
  void keep_alias(const std::string& alias, const std::string& sha256) const;

 private:
  void write(const std::string& name, const std::string& content) const;
  std::filesystem::path folder_;
};

}  // namespace gpuvet::toolkits
