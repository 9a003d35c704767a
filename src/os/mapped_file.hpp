// Maps a file into memory.
#pragma once

#include "os/files.hpp"

namespace gpuvet::os {

/// A regular file's content, of any size, as memory that is read on demand. Throws std::system_error.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  explicit MappedFile(const Descriptor& file) { map(file, "a scratch file"); }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  void map(const Descriptor& file, const std::string& name);
  // NOLINTNEXTLINE(readability-redundant-string-init): C functions may not be given a null pointer
  std::string_view bytes_ = "";
};

/// A file in this folder that is gone once it is closed.
Descriptor nameless_file(const std::filesystem::path& folder);

}  // namespace gpuvet::os
