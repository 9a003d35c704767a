#include "replay/job.hpp"
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <csignal>
#include <cstring>
#include "base/text.hpp"
#include "os/mapped_file.hpp"

namespace gpuvet::replay {

namespace {

namespace fs = std::filesystem;

/// Fills `copy` with links to all that `original` holds, but for the output. The folders on the way to that are real.
void link_all_but(const fs::path& original, const fs::path& copy, const fs::path& output) {
  fs::create_directories(copy);
  const auto first = *output.begin();
  for (const auto& name : os::list_folder(original)) {
    if (name != first) fs::create_symlink(original / name, copy / name);
  }
  if (output.has_parent_path() && fs::is_directory(original / first))
    link_all_but(original / first, copy / first, output.lexically_relative(first));
}

std::string last_line_of(std::string_view text) {
  constexpr std::size_t longest = 160;
  text = trim(text.substr(text.size() - std::min(text.size(), 4 * longest)));
  return std::string(text.substr(text.rfind('\n') + 1, longest));
}

[[noreturn]] void become_command(const Replay& plan, const std::string& gpu, const fs::path& folder) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(creat((folder / "printed").c_str(), 0600), STDOUT_FILENO);
  dup2(creat((folder / "errors").c_str(), 0600), STDERR_FILENO);
  setenv("CUDA_VISIBLE_DEVICES", gpu.c_str(), 1);
  if (plan.output) setenv("PWD", (folder / "work").c_str(), 1);
  std::vector<char*> words(plan.command.size() + 1);
  std::ranges::transform(plan.command, words.begin(), [](const auto& word) { return const_cast<char*>(word.c_str()); });
  if (!plan.output || chdir((folder / "work").c_str()) == 0) execvp(words[0], words.data());
  std::perror(words[0]);
  _exit(127);
}

}  // namespace

Job::Job(const Replay& plan, std::string gpu, fs::path folder)
    : plan_(plan), gpu_(std::move(gpu)), folder_(std::move(folder)) {
  fs::create_directories(folder_);
  if (plan.output) link_all_but(fs::current_path(), folder_ / "work", *plan.output);
  pid_ = fork();
  if (pid_ < 0) os::throw_errno("fork");
  if (pid_ == 0) become_command(plan, gpu_, folder_);
  setpgid(pid_, pid_);
}

Job::~Job() {
  kill(-pid_, SIGKILL);
  // One that is stuck inside the driver never ends.
  for (const os::Stopwatch clock; waitpid(pid_, nullptr, WNOHANG) == 0 && clock.seconds() < 2;) usleep(1000);
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

ReplayRun Job::read_output() const {
  const auto file = plan_.output ? folder_ / "work" / *plan_.output : folder_ / "printed";
  std::error_code missing;
  if (!fs::is_regular_file(file, missing) || fs::is_empty(file, missing))
    return {gpu_, {}, plan_.output ? "wrote nothing to " + *plan_.output : "printed nothing"};
  const os::MappedFile content(file);
  return {gpu_, fmt::format("{:016x}", std::hash<std::string_view>()(content.bytes())),
          plan_.output ? "" : last_line_of(content.bytes())};
}

std::optional<ReplayRun> Job::outcome(double most_seconds) {
  const double seconds = clock_.seconds();
  // It is left unreaped, so that its group's number stays its own until the group is ended.
  siginfo_t end{};
  waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT);
  if (end.si_pid == 0)
    return seconds < most_seconds
               ? std::nullopt
               : std::optional(ReplayRun{gpu_, {}, fmt::format("had not ended after {:.0f} s", most_seconds), seconds});
  ReplayRun run{gpu_};
  if (end.si_code == CLD_EXITED && end.si_status == 0) {
    run = read_output();
  } else {
    const auto said = last_line_of(os::MappedFile(folder_ / "errors").bytes());
    run.detail =
        (end.si_code == CLD_EXITED ? fmt::format("left with status {}", end.si_status)
                                   : fmt::format("got signal {} ({})", end.si_status, strsignal(end.si_status))) +
        (said.empty() ? "" : ": " + said);
  }
  run.seconds = seconds;
  return run;
}

}  // namespace gpuvet::replay
