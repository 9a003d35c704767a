#include "os/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <sys/stat.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace gpuvet::os {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void throw_errno(const std::string& what) { throw std::system_error(errno, std::generic_category(), what); }

std::string read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) throw_errno(path);
  std::string content;
  if (struct stat facts{}; fstat(file.get(), &facts) == 0)
    content.reserve(std::min(static_cast<std::size_t>(facts.st_size), max_bytes));
  std::array<char, 16384> block{};
  while (const auto count = read(file.get(), block.data(), block.size())) {
    if (count < 0) throw_errno(path);
    content.append(block.data(), static_cast<std::size_t>(count));
    if (content.size() > max_bytes) {
      throw std::system_error(EFBIG, std::generic_category(),
                              path.string() + " is over the limit of " + std::to_string(max_bytes >> 20U) + " MiB");
    }
  }
  return content;
}

void replace_file(const std::filesystem::path& path, std::string_view content) {
  const auto partial = path.parent_path() / ("." + path.filename().string() + "." + std::to_string(getpid()));
  const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (file.get() < 0) throw_errno(path);
  ssize_t count = 0;
  while (!content.empty() && (count = write(file.get(), content.data(), content.size())) > 0) {
    content.remove_prefix(static_cast<std::size_t>(count));
  }
  if (!content.empty() || fsync(file.get()) != 0 || rename(partial.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    unlink(partial.c_str());
    throw std::system_error(cause, std::generic_category(), path);
  }
  const Descriptor folder(open(std::filesystem::absolute(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  fsync(folder.get());
}

std::vector<std::string> list_folder(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace gpuvet::os
