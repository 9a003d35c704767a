#include "os/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <sys/stat.h>
#include <sys/xattr.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <random>
#include <system_error>

namespace gpuvet::os {
namespace {

/// Gives the file `target` the owner, group, mode and access control list of `original`, as far as this user may.
void copy_permissions(const std::filesystem::path& original, const struct stat& facts, int target) {
  const bool same_group =
      fchown(target, facts.st_uid, facts.st_gid) == 0 || fchown(target, static_cast<uid_t>(-1), facts.st_gid) == 0;
  if (!same_group) {
    // The new group gets what everyone else has, and not the rights of the old group.
    const mode_t others = facts.st_mode & S_IRWXO;
    fchmod(target, (facts.st_mode & S_IRWXU) | (others << 3U) | others);
    return;
  }
  constexpr const char* acl_name = "system.posix_acl_access";
  std::array<char, 4096> acl{};
  const auto acl_bytes = getxattr(original.c_str(), acl_name, acl.data(), acl.size());
  if (acl_bytes > 0) {
    fsetxattr(target, acl_name, acl.data(), static_cast<std::size_t>(acl_bytes), 0);  // this sets the mode too
    return;
  }
  fremovexattr(target, acl_name);  // the folder's default list
  fchmod(target, facts.st_mode & ACCESSPERMS);
}

}  // namespace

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

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool read_some(int descriptor, std::string& content) {
  std::array<char, 65536> block;
  const auto count = read(descriptor, block.data(), block.size());
  if (count > 0) content.append(block.data(), static_cast<std::size_t>(count));
  return count > 0;
}

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const auto count = write(descriptor, content.data(), content.size());
    if (count <= 0) return false;
    content.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

void replace_file(const std::filesystem::path& path, std::string_view content, Readers readers) {
  struct stat old{};
  const bool inherits = readers == Readers::unchanged && stat(path.c_str(), &old) == 0;
  const bool starts_private = inherits || readers == Readers::owner_only;
  // A process id would not be unique among the hosts and containers that share a folder.
  const auto partial = path.parent_path() / (".gpuvet-" + std::to_string(std::random_device()()));
  const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, starts_private ? 0600 : 0666));
  if (file.get() < 0) throw_errno(path);
  if (inherits) copy_permissions(path, old, file.get());
  if (!write_all(file.get(), content) || fsync(file.get()) != 0 || rename(partial.c_str(), path.c_str()) != 0) {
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
