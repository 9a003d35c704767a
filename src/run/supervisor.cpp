#include "run/supervisor.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"

namespace gpuvet::run {
namespace {

// For each of TERM and KILL, which keeps a finding within the timeout plus 5 s.
constexpr std::chrono::milliseconds signal_patience{1500};

void absorb(Event& reply, Event event) {
  reply.done = event.done;
  reply.starting = event.starting;
  reply.note = std::move(event.note);
  reply.offer = std::move(event.offer);
  reply.announcement = std::move(event.announcement);
  if (event.stage) reply.stage = std::move(event.stage);
  if (event.node) reply.node = std::move(event.node);
  if (event.gpus) reply.gpus = std::move(event.gpus);
  if (event.result) reply.result = std::move(event.result);
  if (event.watch) reply.watch = std::move(event.watch);
  if (event.incident) reply.incident = std::move(event.incident);
}

Incident describe_death(os::Child& process) {
  // Signal 0 only waits: it is on its way out, and a signal of ours would hide its own cause.
  os::Child::stop({&process}, signal_patience, {0, SIGKILL});
  const int status = process.ended().value_or(0);
  if (!WIFSIGNALED(status)) {
    return {.kind = IncidentKind::crash, .detail = fmt::format("the worker left with status {}", WEXITSTATUS(status))};
  }
  // These come from a person, a scheduler or the kernel's out-of-memory killer, and never from the GPU.
  const int signal = WTERMSIG(status);
  const bool from_outside = signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
  return {.kind = from_outside ? IncidentKind::killed : IncidentKind::crash,
          .detail = fmt::format("the worker got signal {} ({})", signal, strsignal(signal))};
}

/// The dynamic loader holds a lock while it reads a library, which can stop every other thread of the worker too.
Incident describe_silence(const Worker& worker, double seconds) {
  if (worker.loading.empty())
    return {.kind = IncidentKind::hang, .detail = fmt::format("no progress for {:g} s", seconds)};
  return {.kind = IncidentKind::slow_load,
          .stage = "loading a library",
          .detail = fmt::format("reading {} made no progress for {:g} s", worker.loading, seconds)};
}

/// One worker's fault or skip stops the others. In a hang each has its say first, as that shows whose GPU is stuck.
bool stops_all(const std::vector<Worker*>& workers) {
  const auto gave_up = [](const Worker* worker) {
    return worker->reply.done && (worker->reply.incident || (worker->reply.result && !worker->reply.result->ran()));
  };
  const auto saw_hang = [](const Worker* worker) {
    return worker->reply.incident && worker->reply.incident->kind == IncidentKind::collective_hang;
  };
  return std::ranges::any_of(workers, gave_up) && std::ranges::none_of(workers, saw_hang);
}

void listen_to(Worker& worker) {
  auto& channel = worker.process->channel();
  if (!channel.receive()) return absorb(worker.reply, {.done = true, .incident = describe_death(*worker.process)});
  try {
    while (const auto line = channel.next_line()) {
      auto event = parse_event(*line);
      if (event.loading) {
        worker.loading = *event.loading;
      } else {
        absorb(worker.reply, std::move(event));
      }
    }
  } catch (const InputError& error) {
    const Incident garbled{.kind = IncidentKind::crash, .detail = std::string("a garbled message: ") + error.what()};
    absorb(worker.reply, {.done = true, .incident = garbled});
  }
}

}  // namespace

std::vector<Worker*> addresses_of(std::vector<Worker>& workers) {
  std::vector<Worker*> addresses(workers.size());
  std::ranges::transform(workers, addresses.begin(), [](Worker& worker) { return &worker; });
  return addresses;
}

Supervisor::Supervisor(std::vector<std::string> worker_program, double timeout_seconds)
    : program_(std::move(worker_program)), timeout_seconds_(timeout_seconds) {}

void Supervisor::ask(const std::vector<Worker*>& workers, Bond bond) {
  std::vector<Pending> pending;
  for (Worker* worker : workers) {
    worker->reply = {};
    if (interrupted()) continue;
    if (!worker->process) worker->process = std::make_unique<os::Child>(program_, worker_descriptor);
    for (const auto& gpu : worker->command.gpus_to_lock) worker->command.waits_for_locks |= locked_.contains(gpu.id());
    worker->process->channel().send(to_json(worker->command));
    pending.push_back({worker, {}, {}});
  }
  while (!pending.empty()) {
    wait_for_any(pending);
    // After an incident a CUDA context may be poisoned, so the process is never used again.
    std::vector<Worker*> faulty;
    for (const auto& [worker, asked, silence] : pending) {
      worker->seconds = asked.seconds();
      auto& incident = worker->reply.incident;
      if (worker->reply.done && !incident) {
        for (const auto& gpu : worker->command.gpus_to_lock) locked_.insert(gpu.id());
      }
      if (!worker->reply.done || !incident) continue;
      if (incident->stage.empty()) incident->stage = worker->reply.stage.value_or("start-up");
      faulty.push_back(worker);
    }
    dismiss(faulty);
    std::erase_if(pending, [](const Pending& entry) { return entry.worker->reply.done; });
    if (interrupted() || (bond == Bond::all_or_none && stops_all(workers))) return dismiss(workers);
    resume_if_met(pending);
  }
}

void Supervisor::resume_if_met(std::vector<Pending>& pending) const {
  if (pending.empty()) return;
  Command resume{.task = Task::resume};
  for (const auto& entry : pending) {
    if (!entry.worker->reply.offer) return;
    resume.offers.push_back(*entry.worker->reply.offer);
  }
  on_meeting(resume.offers);
  for (auto& entry : pending) {
    if (const auto& step = entry.worker->reply.announcement) on_announcement(*step);
    entry.worker->reply.offer.reset();
    entry.worker->process->channel().send(to_json(resume));
    entry.silence = {};
  }
}

void Supervisor::wait_for_any(std::vector<Pending>& pending) {
  std::vector<pollfd> sockets;

  for (auto& entry : pending) {
    if (entry.worker->reply.offer) entry.silence = {};
    sockets.push_back({entry.worker->process->channel().descriptor(), POLLIN, 0});
  }
  sockets.push_back({interrupt_.descriptor(), POLLIN, 0});
  poll(sockets.data(), sockets.size(), os::AwakeStopwatch::reading_interval.count());

  // Silence is judged before any worker is listened to, as burying a dead one takes time.
  for (std::size_t index = 0; index < pending.size(); ++index) {
    // One that waits for the others is silent through no fault of its own.
    if (pending[index].worker->reply.offer) continue;
    auto& worker = *pending[index].worker;
    const double limit = timeout_seconds_ * (worker.reply.starting || !worker.loading.empty() ? start_up_timeouts : 1);
    if (sockets[index].revents != 0 || pending[index].silence.seconds() < limit) continue;
    absorb(worker.reply, {.done = true, .incident = describe_silence(worker, limit)});
  }
  for (std::size_t index = 0; index < pending.size(); ++index) {
    if (sockets[index].revents == 0) continue;
    listen_to(*pending[index].worker);
    pending[index].silence = {};
    pending[index].worker->seconds = pending[index].asked.seconds();
    on_event(*pending[index].worker);
  }
}

void Supervisor::dismiss(const std::vector<Worker*>& workers) {
  std::vector<os::Child*> processes;
  for (Worker* worker : workers) {
    if (worker->process) processes.push_back(worker->process.get());
  }
  os::Child::stop(processes, signal_patience);
  for (Worker* worker : workers) {
    worker->process.reset();
    worker->loading.clear();
  }
}

}  // namespace gpuvet::run
