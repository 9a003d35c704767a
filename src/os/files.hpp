// Reading and replacing whole files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpuvet::os {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();
  int get() const { return number_; }

 private:
  int number_;
};

/// Throws std::system_error with errno.
[[noreturn]] void throw_errno(const std::string& what);

/// The whole file; "-" is standard input. Throws std::system_error, with EFBIG past `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes = 16U << 20U);

struct Pipe {
  Descriptor reading, writing;
};

/// Neither end is passed on to another program. Throws std::system_error.
Pipe make_pipe();

/// Appends the bytes of one read() to `content`. Returns false at the end of the input, and on an error.
bool read_some(int descriptor, std::string& content);

/// Returns false, with errno set, if not everything could be written.
bool write_all(int descriptor, std::string_view content);

/// Who may read a file that replace_file() writes.
enum class Readers {
  /// The same users as before. The umask decides for a new file.
  unchanged,
  owner_only
};

/// A reader sees the old content or the new, never a part, and the new survives a crash of the host.
/// If it throws, the old file is untouched.
void replace_file(const std::filesystem::path& path, std::string_view content, Readers readers = Readers::unchanged);

/// The names in a folder, sorted; none where it cannot be listed.
std::vector<std::string> list_folder(const std::filesystem::path& folder);

}  // namespace gpuvet::os
