#include "os/wrapped_command.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "os/output_relay.hpp"

namespace gpuvet::os {
namespace {

bool is_open(int descriptor) { return fcntl(descriptor, F_GETFD) == 0; }

bool are_same_file(int one, int other) {
  struct stat first{};
  struct stat second{};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

/// `output` and `errors` become its standard output and error.
pid_t spawn_command(const std::vector<std::string>& arguments, int output, int errors) {
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](const auto& text) { return const_cast<char*>(text.c_str()); });
  auto failure = make_pipe();
  const pid_t pid = fork();
  if (pid < 0) throw_errno("fork");
  if (pid == 0) {
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    // It must not inherit the signals that gpuvet blocks or ignores for itself.
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    static_cast<void>(std::signal(SIGXFSZ, SIG_DFL));
    execvp(argv[0], argv.data());
    write_all(failure.writing.get(), std::to_string(errno));
    _exit(127);
  }
  failure.writing = Descriptor();
  std::string error;
  if (!read_some(failure.reading.get(), error)) return pid;
  throw std::system_error(std::stoi(error), std::generic_category(), arguments.front());
}

}  // namespace

WrappedCommand::WrappedCommand(const std::vector<std::string>& arguments) {
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // if inherited as ignored, waitpid would see no status
  const auto relayed = [&](int destination) {
    if (!is_open(destination)) return destination;
    return relays_.emplace_back(std::make_unique<OutputRelay>(destination))->input();
  };
  const int errors = relayed(STDERR_FILENO);
  int output = STDOUT_FILENO;
  // Through a pipe, programs would buffer their output and drop their colours. One pipe for one file keeps the order.
  if (isatty(STDOUT_FILENO) == 0)
    output = are_same_file(STDOUT_FILENO, STDERR_FILENO) ? errors : relayed(STDOUT_FILENO);
  pid_ = spawn_command(arguments, output, errors);
  for (const auto& relay : relays_) relay->close_input();

  waiter_ = std::jthread([this] {
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    kill(getpid(), SIGTERM);
  });
}

WrappedCommand::~WrappedCommand() = default;

int WrappedCommand::wait() {
  if (waiter_.joinable()) waiter_.join();
  for (const auto& relay : relays_) relay->wait_until_drained();
  return status_;
}

std::string WrappedCommand::output() const {
  std::string text;
  for (const auto& relay : relays_) text += relay->kept_text() + "\n";
  return text;
}

}  // namespace gpuvet::os
