#include "os/capture.hpp"
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include "os/child.hpp"
#include "os/stopwatch.hpp"

namespace gpuvet::os {

Captured capture(const std::vector<std::string>& command, double most_seconds, const std::string& folder) {
  constexpr std::size_t most_bytes = 64U << 20U;
  std::vector<std::string> words{"/bin/sh", "-c", R"(cd "$0" && exec "$@" </dev/null 2>&1)", folder};
  words.insert(words.end(), command.begin(), command.end());
  Child child(words, STDOUT_FILENO);
  Captured captured;
  std::array<char, 65536> block{};
  for (const Stopwatch clock; clock.seconds() < most_seconds && captured.output.size() < most_bytes;) {
    const auto ended = child.ended();
    pollfd output{child.channel().descriptor(), POLLIN, 0};
    const auto count = poll(&output, 1, 10) > 0 ? read(output.fd, block.data(), block.size()) : -1;
    if (count > 0) {
      captured.output.append(block.data(), count);
    } else if (ended) {
      captured.status = WIFEXITED(*ended) ? WEXITSTATUS(*ended) : 128 + WTERMSIG(*ended);
      break;
    } else if (count == 0) {
      usleep(1000);
    }
  }
  return captured;
}

}  // namespace gpuvet::os
