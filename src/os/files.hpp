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

/// A reader sees the old content or the new, never a part, and the new survives a crash of the host.
void replace_file(const std::filesystem::path& path, std::string_view content);

/// The names in a folder, sorted; none where it cannot be listed.
std::vector<std::string> list_folder(const std::filesystem::path& folder);

}  // namespace gpuvet::os
