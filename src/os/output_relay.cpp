#include "os/output_relay.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <thread>

namespace gpuvet::os {
namespace {

constexpr std::size_t kept_head_bytes = std::size_t{1} << 20U, kept_tail_bytes = std::size_t{15} << 20U;
// The most that a pipe holds, on a kernel with pages of 64 KiB.
constexpr std::size_t largest_pipe_bytes = std::size_t{1} << 20U;

/// False only where the reader has gone. On a full disk the text is lost, and the job goes on.
bool pass_on(int destination, std::string_view text) {
  while (!text.empty()) {
    const auto count = write(destination, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{destination, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno != EPIPE;
    }
  }
  return true;
}

}  // namespace

/// The kernel gives it memory only as it is written.
struct OutputRelay::Kept {
  std::atomic<std::size_t> total;
  /// Whether the relay has passed on all that it has read.
  std::atomic<bool> idle;
  /// The head, and then the tail as a ring.
  std::array<char, kept_head_bytes + kept_tail_bytes> text;

  void append(std::string_view more) {
    while (!more.empty()) {
      std::size_t place = total;
      if (place > kept_head_bytes) place = kept_head_bytes + (place - kept_head_bytes) % kept_tail_bytes;
      const auto copied = more.copy(&text.at(place), text.size() - place);
      more.remove_prefix(copied);
      total += copied;
    }
  }
};

OutputRelay::OutputRelay(int destination) {
  auto pipe = make_pipe();
  input_ = std::move(pipe.writing);
  void* memory = mmap(nullptr, sizeof(Kept), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno("mmap");
  kept_ = static_cast<Kept*>(memory);
  pid_ = fork();
  if (pid_ < 0) throw_errno("fork");
  if (pid_ == 0) relay(pipe.reading.get(), destination);
}

OutputRelay::~OutputRelay() { munmap(kept_, sizeof(Kept)); }

void OutputRelay::relay(int source, int destination) const {
  // A signal that is meant for the job, or for gpuvet by its name, must not cut off the job's last words.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_NAME, "output-relay");
  // Any other descriptor, such as another relay's pipe, would keep its reader waiting.
  dup2(source, STDIN_FILENO);
  dup2(destination, STDOUT_FILENO);
  for (int descriptor = STDERR_FILENO; descriptor <= input_.get(); ++descriptor) close(descriptor);

  std::array<char, 65536> block{};
  for (;;) {
    kept_->idle = true;
    const auto count = read(STDIN_FILENO, block.data(), block.size());
    kept_->idle = false;
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) _exit(0);
    const std::string_view text(block.data(), static_cast<std::size_t>(count));
    kept_->append(text);
    // The job then gets the broken pipe that it would get without us, as in `gpuvet watch -- job | head`.
    if (!pass_on(STDOUT_FILENO, text)) _exit(0);
  }
}

void OutputRelay::wait_until_drained() const {
  constexpr std::chrono::milliseconds nap(2);
  constexpr int quiet_naps = 100;
  const std::size_t start = kept_->total;
  std::size_t last = start;
  for (int quiet = 0; quiet < quiet_naps && last <= start + largest_pipe_bytes; ++quiet) {
    if (waitpid(pid_, nullptr, WNOHANG) != 0) return;
    std::this_thread::sleep_for(nap);
    // A slow reader, such as a pager, keeps the relay from being idle.
    if (!kept_->idle) quiet = 0;
    last = kept_->total;
  }
}

std::string OutputRelay::kept_text() const {
  const std::size_t total = kept_->total;
  const std::string_view text(kept_->text.data(), kept_->text.size());
  if (total <= text.size()) return std::string(text.substr(0, total));
  const auto tail = text.substr(kept_head_bytes);
  const auto oldest = (total - kept_head_bytes) % kept_tail_bytes;
  std::string joined(text.substr(0, kept_head_bytes));
  return joined.append("\n").append(tail.substr(oldest)).append(tail.substr(0, oldest));
}

}  // namespace gpuvet::os
