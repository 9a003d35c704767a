#include "replay/command.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "base/text.hpp"
#include "os/files.hpp"
#include "os/stopwatch.hpp"

namespace gpuvet::replay {

namespace {

/// How long a helper of the command, such as tee, may go on printing after the command has ended.
constexpr double late_output_seconds = 2;
/// A process that is stuck inside the driver never ends.
constexpr double kill_seconds = 2;

/// Hashes what can be read from a descriptor, and keeps only its end. So a full disk cannot cut the output short.
class Stream {
 public:
  explicit Stream(os::Descriptor source) : source_(std::move(source)) {}

  /// -1 after the end, which poll() ignores.
  int descriptor() const { return source_.get(); }
  bool is_open() const { return source_.get() >= 0; }
  std::uint64_t bytes() const { return hashed_bytes_ + pending_.size(); }

  void read_some() {
    if (!os::read_some(source_.get(), pending_)) source_ = os::Descriptor();
    // Fixed blocks make the digest independent of how the bytes arrive.
    while (pending_.size() >= block_bytes + tail_bytes) {
      hash_ = extended(std::string_view(pending_).substr(0, block_bytes));
      pending_.erase(0, block_bytes);
      hashed_bytes_ += block_bytes;
    }
  }

  std::string digest() const { return fmt::format("{:016x}", extended(pending_)); }

  std::string last_line() const {
    constexpr std::size_t longest = 160;
    const auto text = trim(std::string_view(pending_).substr(pending_.size() - std::min(pending_.size(), tail_bytes)));
    return std::string(text.substr(text.rfind('\n') + 1, longest));
  }

 private:
  static constexpr std::size_t block_bytes = 65536, tail_bytes = 640;

  std::uint64_t extended(std::string_view block) const {
    const auto before = std::hash<std::string>()(std::to_string(hash_));
    return before ^ std::hash<std::string_view>()(block);
  }

  os::Descriptor source_;
  std::string pending_;
  std::uint64_t hash_ = 0, hashed_bytes_ = 0;
};

[[noreturn]] void become_command(const Replay& plan, const std::string& gpu, int printed, int errors) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  static_cast<void>(std::signal(SIGXFSZ, SIG_DFL));  // gpuvet ignores it for its own files
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(printed, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  setenv("CUDA_VISIBLE_DEVICES", gpu.c_str(), 1);
  std::vector<char*> words(plan.command.size() + 1);
  std::ranges::transform(plan.command, words.begin(), [](const auto& word) { return const_cast<char*>(word.c_str()); });
  execvp(words[0], words.data());
  std::perror(words[0]);
  _exit(127);
}

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  for (const auto& name : os::list_folder("/proc")) {
    const pid_t process = static_cast<pid_t>(std::strtol(name.c_str(), nullptr, 10));
    siginfo_t state{};
    // Only a child can be waited for.
    if (process > 0 && waitid(P_PID, process, &state, WEXITED | WNOHANG | WNOWAIT) == 0) children.push_back(process);
  }
  return children;
}

/// This process is a subreaper, so the children of each process that is killed become its own.
void kill_descendants() {
  for (const os::Stopwatch clock; clock.seconds() < kill_seconds; usleep(1000)) {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
    }
    if (reaped < 0) return;
    for (const pid_t child : own_children()) {
      kill(-child, SIGKILL);  // its group, if it leads one
      kill(child, SIGKILL);
    }
  }
}

/// Reads both streams until the command has ended. Returns its status, or nothing if it was told to stop.
std::optional<int> follow(pid_t command, Stream& printed, Stream& errors, const std::function<bool()>& should_stop) {
  std::optional<int> status;
  os::Stopwatch since_end;
  while (!status || ((printed.is_open() || errors.is_open()) && since_end.seconds() < late_output_seconds)) {
    if (should_stop()) return std::nullopt;
    std::array<pollfd, 2> waiting{{{printed.descriptor(), POLLIN, 0}, {errors.descriptor(), POLLIN, 0}}};
    poll(waiting.data(), waiting.size(), 5);
    if (waiting[0].revents != 0) printed.read_some();
    if (waiting[1].revents != 0) errors.read_some();
    if (int ended = 0; waitpid(-1, &ended, WNOHANG) == command) {
      status = ended;
      since_end = {};
    }
  }
  return status;
}

std::string failure_of(int status, const Stream& errors) {
  auto text = WIFEXITED(status) ? fmt::format("exited with status {}", WEXITSTATUS(status))
                                : fmt::format("got signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  if (const auto said = errors.last_line(); !said.empty()) text += ": " + said;
  return text;
}

ReplayRun digest_of_file(const std::string& file) {
  std::error_code error;
  const auto size = std::filesystem::file_size(file, error);
  if (error || size == 0) return {.detail = "wrote nothing to " + file};
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size >= limit.rlim_cur)
    return {.detail = fmt::format("reached the limit on file size (ulimit -f), so {} may be cut short", file)};
  Stream content(os::Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC)));
  while (content.is_open()) content.read_some();
  if (content.bytes() != size) return {.detail = fmt::format("wrote {}, which could not be read", file)};
  return {.digest = content.digest()};
}

}  // namespace

ReplayRun run_command(const Replay& plan, const std::string& gpu, const std::function<bool()>& should_stop) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  auto printed_pipe = os::make_pipe();
  auto error_pipe = os::make_pipe();
  const pid_t command = fork();
  if (command < 0) os::throw_errno("fork");
  if (command == 0) become_command(plan, gpu, printed_pipe.writing.get(), error_pipe.writing.get());
  printed_pipe.writing = os::Descriptor();
  error_pipe.writing = os::Descriptor();

  Stream printed(std::move(printed_pipe.reading));
  Stream errors(std::move(error_pipe.reading));
  const auto status = follow(command, printed, errors, should_stop);
  kill_descendants();
  if (!status) return {.detail = "was stopped"};
  if (*status != 0) return {.detail = failure_of(*status, errors)};
  if (plan.output) return digest_of_file(*plan.output);
  if (printed.bytes() == 0) return {.detail = "printed nothing"};
  return {.digest = printed.digest(), .detail = printed.last_line()};
}

}  // namespace gpuvet::replay
