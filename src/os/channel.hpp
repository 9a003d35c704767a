// Exchanges lines of text with another process.
#pragma once

#include <optional>
#include <string>

#include "os/files.hpp"

namespace gpuvet::os {

/// Lines of text, both ways, over a stream socket.
class Channel {
 public:
  explicit Channel(Descriptor socket = Descriptor()) : socket_(std::move(socket)) {}

  int descriptor() const { return socket_.get(); }
  /// A peer that has gone is not an error here: the next receive() says so.
  void send(std::string line) const;
  /// Reads once, blocking until there is something. False once the peer has gone.
  bool receive();
  /// The next whole line that has been received.
  std::optional<std::string> next_line();

 private:
  Descriptor socket_;
  std::string received_;
};

}  // namespace gpuvet::os
