#include "os/interrupt.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

namespace gpuvet::os {

Interrupt::Interrupt() {
  sigset_t caught;
  sigemptyset(&caught);
  sigaddset(&caught, SIGINT);
  sigaddset(&caught, SIGTERM);
  // A blocked signal is queued even where it is ignored, which would defeat nohup.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&caught, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &caught, &before_);
  signals_ = Descriptor(signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC));
  if (signals_.get() < 0) throw_errno("signalfd");
}

Interrupt::~Interrupt() {
  const bool outermost = sigismember(&before_, SIGTERM) == 0;
  while (outermost && take() != 0) {
  }
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

void Interrupt::wait(std::optional<double> seconds) const {
  pollfd waiting{signals_.get(), POLLIN, 0};
  poll(&waiting, 1, seconds ? static_cast<int>(1000 * *seconds) : -1);
}

int Interrupt::take() const {
  signalfd_siginfo signal{};
  return read(signals_.get(), &signal, sizeof(signal)) > 0 ? static_cast<int>(signal.ssi_signo) : 0;
}

bool Interrupt::happened() const {
  pollfd waiting{signals_.get(), POLLIN, 0};
  return poll(&waiting, 1, 0) > 0;
}

}  // namespace gpuvet::os
