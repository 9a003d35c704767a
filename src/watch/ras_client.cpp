#include "watch/ras_client.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>

#include "base/text.hpp"
#include "os/files.hpp"
#include "os/stopwatch.hpp"
#include "watch/process_identity.hpp"

namespace gpuvet::watch {
namespace {

// NCCL waits TIMEOUT seconds for a rank, and up to 5 s more for the ranks that relay its answer. Before 2.28.7 it
// refuses the second command and answers in text.
constexpr std::string_view ras_request = "TIMEOUT 2\nSET FORMAT json\nVERBOSE STATUS\n";
constexpr int ras_patience_seconds = 9;
// About 500 bytes for each rank of each communicator.
constexpr std::size_t largest_ras_answer = std::size_t{64} << 20U;

/// The kernel prints an address as 32-bit words in hexadecimal, each as it lies in memory.
std::optional<RasListener> over_loopback(const std::string& address, int port) {
  if (address.size() == 8) {
    const auto bound = static_cast<std::uint32_t>(std::strtoul(address.c_str(), nullptr, 16));
    if (bound == INADDR_ANY) return RasListener{.port = port, .address = htonl(INADDR_LOOPBACK)};
    if (ntohl(bound) >> 24U == IN_LOOPBACKNET) return RasListener{.port = port, .address = bound};
    return std::nullopt;
  }
  const std::string zeros(24, '0');
  if (address != zeros + "00000000" && address != fmt::format("{}{:08X}", zeros, htonl(1))) return std::nullopt;
  return RasListener{.port = port, .ipv6 = true};
}

/// By what a link to each reads, such as "socket:[4711]". The ranks on a host share one port, with a socket each.
std::map<std::string, RasListener> listeners_on(const inventory::Path& root, int port) {
  constexpr std::size_t local_address = 1, state = 3, inode = 9;
  constexpr std::string_view listening = "0A";
  const auto port_suffix = fmt::format(":{:04X}", port);
  std::map<std::string, RasListener> listeners;
  for (const char* table : {"proc/net/tcp", "proc/net/tcp6"}) {
    for (const auto& line : split(inventory::read_bytes(root / table).value_or(""), '\n')) {
      if (!contains(line, port_suffix)) continue;
      const auto fields = split(line, ' ');
      if (fields.size() <= inode || fields[state] != listening || !fields[local_address].ends_with(port_suffix))
        continue;
      const auto address = fields[local_address].substr(0, fields[local_address].size() - port_suffix.size());
      if (const auto listener = over_loopback(address, port)) listeners["socket:[" + fields[inode] + "]"] = *listener;
    }
  }
  return listeners;
}

inventory::Path link_target(const inventory::Path& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

bool connect_to(const os::Descriptor& socket, const RasListener& listener) {
  const auto port = htons(static_cast<std::uint16_t>(listener.port));
  if (listener.ipv6) {
    const sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = in6addr_loopback};
    return connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
  }
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = port, .sin_addr = {listener.address}};
  return connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

Unknown socket_failure() {
  if (errno == EAGAIN || errno == EINPROGRESS) return {Absence::error, "it did not answer in time"};
  return {Absence::error, std::generic_category().message(errno)};
}

}  // namespace

bool RasListener::is_still_owned() const { return link_target(link) == target; }

Sockets sockets_of(const inventory::Path& root, std::int64_t pid) {
  Sockets sockets;
  const auto descriptors = process_folder(root, pid) / "fd";
  for (const auto& name : os::list_folder(descriptors)) {
    const std::string target = link_target(descriptors / name);
    if (target.starts_with("socket:")) sockets[target] = descriptors / name;
  }
  return sockets;
}

std::optional<RasListener> find_ras_listener(const inventory::Path& root, const Sockets& sockets, int port) {
  for (auto [target, listener] : listeners_on(root, port)) {
    if (!sockets.contains(target)) continue;
    listener.link = sockets.at(target);
    listener.target = target;
    return listener;
  }
  return std::nullopt;
}

Text ask_ras(const RasListener& listener) {
  const os::Descriptor link(socket(listener.ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (link.get() < 0) return socket_failure();
  const timeval patience{.tv_sec = ras_patience_seconds};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(link.get(), SOL_SOCKET, option, &patience, sizeof(patience));
  if (!connect_to(link, listener) || send(link.get(), ras_request.data(), ras_request.size(), MSG_NOSIGNAL) < 0)
    return socket_failure();

  std::string answer;
  std::array<char, 65536> block{};
  for (const os::Stopwatch clock; clock.seconds() < 2 * ras_patience_seconds;) {
    const auto count = recv(link.get(), block.data(), block.size(), 0);
    if (count == 0) return answer;
    if (count < 0 && errno != EINTR) return socket_failure();
    if (count > 0) answer.append(block.data(), static_cast<std::size_t>(count));
    if (answer.size() > largest_ras_answer) return Unknown{Absence::error, "its answer is over the limit of 64 MiB"};
  }
  return Unknown{Absence::error, "its answer did not end in time"};
}

}  // namespace gpuvet::watch
