#include "os/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

namespace gpuvet::os {

std::optional<Descriptor> lock_name(const std::string& name) {
  Descriptor holder(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  name.copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
  if (bind(holder.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0 && errno == EADDRINUSE) {
    return std::nullopt;
  }
  return holder;
}

std::optional<Descriptor> lock_file(const std::filesystem::path& path) {
  Descriptor holder(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(holder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return std::nullopt;
  return holder;
}

}  // namespace gpuvet::os
