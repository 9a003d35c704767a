#include "run/supervisor.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "os/trace.hpp"

namespace gpuvet::run {
namespace {

// For each of TERM and KILL, which keeps a finding within the timeout plus 5 s.
constexpr std::chrono::milliseconds signal_patience{1500};

void absorb(Event& reply, Event event) {
  reply.done = event.done;
  reply.starting = event.starting;
  reply.ready = event.ready;
  reply.note = std::move(event.note);
  reply.offer = std::move(event.offer);
  reply.announcement = std::move(event.announcement);
  if (event.stage) reply.stage = std::move(event.stage);
  if (event.stop_reason) reply.stop_reason = std::move(event.stop_reason);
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

bool Supervisor::Batch::has_any_of(const std::vector<Worker*>& others) const {
  return std::ranges::find_first_of(workers, others) != workers.end();
}

bool Supervisor::Batch::is_ready() const {
  return std::ranges::all_of(pending, [](const Pending& entry) { return entry.worker->reply.ready; });
}

void Supervisor::ask(const std::vector<Worker*>& workers, Bond bond) {
  start(workers, bond);
  wait(workers);
}

void Supervisor::start(const std::vector<Worker*>& workers, Bond bond) {
  Batch batch{workers, bond, {}};
  for (Worker* worker : workers) {
    worker->reply = {};
    if (interrupted()) continue;
    if (!worker->process) worker->process = std::make_unique<os::Child>(program_, worker_descriptor);
    for (const auto& gpu : worker->command.gpus_to_lock) worker->command.waits_for_locks |= locked_.contains(gpu.id());
    worker->process->channel().send(to_json(worker->command));
    batch.pending.push_back({worker, {}, {}});
  }
  if (!batch.pending.empty()) batches_.push_back(std::move(batch));
}

void Supervisor::wait(const std::vector<Worker*>& workers) { supervise(workers, false); }

void Supervisor::wait_until_ready(const std::vector<Worker*>& workers) { supervise(workers, true); }

void Supervisor::cancel(const std::vector<Worker*>& workers) {
  batches_.remove_if([&](const Batch& batch) { return batch.has_any_of(workers); });
  dismiss(workers);
}

void Supervisor::supervise(const std::vector<Worker*>& awaited, bool until_ready) {
  const auto is_awaited = [&](const Batch& batch) {
    return batch.has_any_of(awaited) && !(until_ready && batch.is_ready());
  };
  while (std::ranges::any_of(batches_, is_awaited)) {
    for (auto& batch : batches_) {
      if (!batch.is_ready() || is_awaited(batch)) resume_if_met(batch.pending);
    }
    wait_for_any_event();
    for (auto& batch : batches_) retire_finished(batch);
    batches_.remove_if([](const Batch& batch) { return batch.pending.empty(); });
  }
}

void Supervisor::retire_finished(Batch& batch) {
  // After an incident a CUDA context may be poisoned, so the process is never used again.
  std::vector<Worker*> faulty;
  for (const auto& [worker, asked, silence] : batch.pending) {
    worker->seconds = asked.seconds();
    if (!worker->reply.done) continue;
    if (auto& incident = worker->reply.incident) {
      if (incident->stage.empty()) incident->stage = worker->reply.stage.value_or("start-up");
      faulty.push_back(worker);
      continue;
    }
    for (const auto& gpu : worker->command.gpus_to_lock) locked_.insert(gpu.id());
    if (worker->command.task == Task::open_gpu) worker->is_open = true;
  }
  dismiss(faulty);
  std::erase_if(batch.pending, [](const Pending& entry) { return entry.worker->reply.done; });
  if (interrupted() || (batch.bond == Bond::all_or_none && stops_all(batch.workers))) {
    dismiss(batch.workers);
    batch.pending.clear();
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
    entry.worker->reply.ready = false;
    entry.worker->process->channel().send(to_json(resume));
    entry.silence = {};
  }
}

void Supervisor::wait_for_any_event() {
  std::vector<Pending*> pending;
  std::vector<pollfd> sockets;
  for (auto& batch : batches_) {
    for (auto& entry : batch.pending) {
      if (entry.worker->reply.offer) entry.silence = {};
      pending.push_back(&entry);
      sockets.push_back({entry.worker->process->channel().descriptor(), POLLIN, 0});
    }
  }
  sockets.push_back({interrupt_.descriptor(), POLLIN, 0});
  poll(sockets.data(), sockets.size(), os::AwakeStopwatch::reading_interval.count());

  // Silence is judged before any worker is listened to, as burying a dead one takes time.
  for (std::size_t index = 0; index < pending.size(); ++index) {
    // One that waits for the others is silent through no fault of its own.
    if (pending[index]->worker->reply.offer) continue;
    auto& worker = *pending[index]->worker;
    const double limit = timeout_seconds_ * (worker.reply.starting || !worker.loading.empty() ? start_up_timeouts : 1);
    if (sockets[index].revents != 0 || pending[index]->silence.seconds() < limit) continue;
    absorb(worker.reply, {.done = true, .incident = describe_silence(worker, limit)});
  }
  for (std::size_t index = 0; index < pending.size(); ++index) {
    if (sockets[index].revents == 0) continue;
    listen_to(*pending[index]->worker);
    pending[index]->silence = {};
    pending[index]->worker->seconds = pending[index]->asked.seconds();
    on_event(*pending[index]->worker);
  }
}

void Supervisor::give_notice(const std::vector<Worker*>& workers) {
  for (Worker* worker : workers) {
    if (worker->process) worker->process->ask_to_end();
  }
}

void Supervisor::dismiss(const std::vector<Worker*>& workers) {
  std::vector<os::Child*> processes;
  for (Worker* worker : workers) {
    if (worker->process) processes.push_back(worker->process.get());
  }
  if (processes.empty()) return;
  const os::TraceSpan span("ending workers");
  os::Child::stop(processes, signal_patience);
  for (Worker* worker : workers) {
    worker->process.reset();
    worker->loading.clear();
    worker->is_open = false;
  }
}

}  // namespace gpuvet::run
