// Asks a job's NCCL for its RAS status. It connects only over loopback, only to a listening socket that a watched
// process owns, and sends only commands that read.
#pragma once

#include <map>

#include "inventory/sysfs.hpp"

namespace gpuvet::watch {

/// A listening socket of a process that can be reached over loopback.
struct RasListener {
  int port = 0;
  bool ipv6 = false;
  /// For IPv4: an address in 127.0.0.0/8, in network byte order.
  std::uint32_t address = 0;
  /// The process's link to it in /proc, and where that led.
  inventory::Path link, target;

  /// False once the process has ended or closed it. The port may then be anyone's.
  bool is_still_owned() const;
};

/// For each socket of a process, such as "socket:[4711]", its link in /proc.
using Sockets = std::map<std::string, inventory::Path>;
Sockets sockets_of(const inventory::Path& root, std::int64_t pid);

/// Empty where none of these listens on that port, in this network namespace. The kernel walks its whole socket table
/// to answer, which takes many milliseconds on a large host.
std::optional<RasListener> find_ras_listener(const inventory::Path& root, const Sockets& sockets, int port);

/// The whole answer. It takes a few seconds where a rank is stopped, so call it on a thread of its own.
Text ask_ras(const RasListener& listener);

}  // namespace gpuvet::watch
