// A worker ends by TERM or by _exit, and neither saves the counts of the lines that it ran.
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

extern "C" void __gcov_dump();  // NOLINT(bugprone-reserved-identifier)

extern "C" void _exit(int status) {
  static_cast<void>(std::signal(SIGTERM, SIG_IGN));
  __gcov_dump();
  for (;;) syscall(SYS_exit_group, status);
}

const auto on_term = std::signal(SIGTERM, _exit);
