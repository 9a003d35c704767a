#include "os/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace gpuvet::os {

void Channel::send(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const auto count = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
  }
}

bool Channel::receive() {
  std::array<char, 65536> block{};
  const auto count = recv(socket_.get(), block.data(), block.size(), 0);
  if (count <= 0) return count < 0 && errno == EINTR;
  received_.append(block.data(), static_cast<std::size_t>(count));
  return true;
}

std::optional<std::string> Channel::next_line() {
  const auto end = received_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  auto line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace gpuvet::os
