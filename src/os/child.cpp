#include "os/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

namespace gpuvet::os {

Child::Child(const std::vector<std::string>& arguments, int channel_descriptor) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("socketpair");
  channel_ = Channel(Descriptor(ends[0]));
  const Descriptor theirs(ends[1]);

  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](const auto& text) { return const_cast<char*>(text.c_str()); });

  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // if inherited as ignored, waitpid would see no status
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw_errno("fork");
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(127);  // the parent died before the line above took effect
    setpgid(0, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    // Outside the foreground group, writing to a terminal with `tostop` set would stop the process.
    static_cast<void>(std::signal(SIGTTOU, SIG_IGN));
    dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(theirs.get(), channel_descriptor);
    fcntl(channel_descriptor, F_SETFD, 0);
    execv(argv[0], argv.data());
    _exit(127);
  }
  setpgid(pid_, pid_);
}

Child::~Child() { stop({this}, std::chrono::seconds(1)); }

std::optional<int> Child::ended() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
  return status_;
}

void Child::ask_to_end() {
  if (!given_up_ && !ended()) kill(-pid_, SIGTERM);
}

void Child::stop(const std::vector<Child*>& children, std::chrono::milliseconds patience,
                 std::initializer_list<int> signals) {
  const auto running = [](Child* child) { return !child->given_up_ && !child->ended(); };
  for (const int signal : signals) {
    for (Child* child : children) {
      if (running(child)) kill(-child->pid_, signal);
    }
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (std::ranges::any_of(children, running) && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  for (Child* child : children) child->given_up_ = true;
}

}  // namespace gpuvet::os
