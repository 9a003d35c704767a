#include "os/interrupt.hpp"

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
  happened();
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

bool Interrupt::happened() {
  signalfd_siginfo signal{};
  while (read(signals_.get(), &signal, sizeof(signal)) > 0) happened_ = true;
  return happened_;
}

}  // namespace gpuvet::os
