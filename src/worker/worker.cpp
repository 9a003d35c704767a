#include "worker/worker.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "gpu/clock.hpp"
#include "inventory/host/host.hpp"
#include "inventory/host/numa.hpp"
#include "inventory/pci/tree.hpp"
#include "os/channel.hpp"
#include "os/lock.hpp"
#include "os/stopwatch.hpp"
#include "os/trace.hpp"
#include "protocol/worker.hpp"
#include "watch/job_sampler.hpp"
#include "worker/cuda_facts.hpp"
#include "worker/cuda_incident.hpp"
#include "worker/gpu_facts.hpp"
#include "worker/job_detector.hpp"
#include "worker/load_monitor.hpp"
#include "worker/lookahead.hpp"
#include "worker/sampler.hpp"
#include "worker/variables.hpp"

namespace gpuvet::worker {
namespace {

/// For a GPU on which NVML shows no memory. Our own context takes up to about 600 MiB.
bool holds_foreign_memory(const std::vector<Gpu>& listed) {
  const auto& cuda = *listed.at(0).cuda;
  const auto held = static_cast<std::size_t>(cuda.global_memory_bytes) - gpu::free_memory();
  return !cuda.integrated && held > (cuda.kernel_time_limit ? 5 : 1) * gpu::gib;
}

/// Says whether this build has code for the GPU, too.
void open_context(int device) {
  const os::TraceSpan span("creating a CUDA context");
  gpu::use_device(device);
  const gpu::Stream stream;
  gpu::spin(0, stream);
  stream.wait();
}

std::string role_in_trace(const Command& command) {
  if (command.task == Task::read_host) return "host reader";
  if (command.task == Task::read_driver) return "NVML reader";
  if (!command.rounds.empty()) return "pairs";
  if (!command.group.empty()) return fmt::format("rank {}", command.rank);
  if (command.task == Task::read_gpu || command.task == Task::open_gpu) return fmt::format("GPU {}", command.gpu.index);
  return "worker";
}

int own_device(const Command& command) {
  return command.device_of(std::ranges::find(command.group, command.gpu.id(), &Gpu::id) - command.group.begin());
}

/// A healthy NIC or drive answers in milliseconds. The supervisor must not take the wait for a hang of the whole host.
double device_patience(const Command& command) { return std::min(3.0, command.request.timeout_seconds / 2); }

class Server {
 public:
  explicit Server(const std::vector<checks::Check>& catalog) : catalog_(catalog) {}

  void serve() {
    auto command = next_command();
    if (command) os::name_process_in_trace(role_in_trace(*command));
    for (; command; command = next_command()) handle(*command);
  }

 private:
  std::optional<Command> next_command() {
    do {
      if (const auto line = channel_.next_line()) return parse_command(*line);
      for (pollfd socket{channel_.descriptor(), POLLIN, 0}; !spare_memory_->empty() && poll(&socket, 1, 5) == 0;) {
        if (gpu_is_taken()) spare_memory_->clear();
      }
    } while (channel_.receive());
    return std::nullopt;
  }

  std::vector<std::string> meet(const Event& with_offer) {
    tell(with_offer);
    const auto answer = next_command();
    if (!answer) throw std::runtime_error("the supervisor has gone");
    return answer->offers;
  }

  bool gpu_is_taken() const { return job_detector_ && job_detector_->gpu_is_taken(); }

  Event answer(const Command& command) {
    const os::TraceSpan span(command.task == Task::run_check ? command.check : std::string(name_of(command.task)));
    switch (command.task) {
      case Task::read_host: return read_host(command);
      case Task::read_driver: return read_driver();
      case Task::read_gpu: return read_gpu_facts(nvml(), command, [this](const Event& event) { tell(event); });
      case Task::list_cuda: return list_cuda();
      case Task::start_cuda: return start_cuda(command);
      case Task::lock_gpus: return lock_gpus(command);
      case Task::open_gpu: return open_gpu(command);
      case Task::run_check: return run_check(command);
      case Task::reread_host: return reread_host(command);
      case Task::reread_gpu: return reread_gpu(command.gpu);
      case Task::sample: return sample_job(command);
      case Task::resume: break;
    }
    throw std::logic_error("nothing waits to be resumed");
  }

  void handle(const Command& command) {
    Event reply;
    try {
      reply = answer(command);
    } catch (const gpu::CudaError& error) {
      reply.incident = cuda_incident(error, command.task != Task::run_check);
    } catch (const std::exception& error) {
      reply.incident = Incident{.kind = IncidentKind::library_error, .detail = error.what()};
    }
    reply.done = true;
    tell(reply);
  }

  void tell(const Event& event) const {
    const std::scoped_lock lock(telling_);
    channel_.send(to_json(event));
  }

  const inventory::Nvml& nvml() {
    if (!nvml_) {
      tell({.stage = "NVML start-up", .starting = true});
      const os::TraceSpan span("starting NVML");
      nvml_.emplace();
    }
    return *nvml_;
  }

  Event read_host(const Command& command) const {
    tell({.stage = "reading the host"});
    auto node = inventory::read_host(command.root, device_patience(command));
    node.software.cuda_runtime = cuda_runtime_version();
    return {.node = node};
  }

  Event read_driver() {
    Node node;
    inventory::read_driver(nvml(), node);
    return {.node = node, .incident = nvml().failure()};
  }

  Event reread_host(const Command& command) const {
    tell({.stage = "reading the host after the load"});
    std::vector<PciFunction> functions;
    functions.reserve(command.pci_path.size());
    for (const auto& address : command.pci_path) functions.push_back(inventory::read_pci_errors(command.root, address));
    auto node = inventory::reread_host(command.root, device_patience(command));
    node.pci = functions;
    return {.node = node};
  }

  Event reread_gpu(const Gpu& gpu) {
    if (nvml().failure()) return {};
    tell({.stage = "NVML queries after the load"});
    return reread_gpu_counters(nvml(), gpu);
  }

  Event sample_job(const Command& command) {
    if (nvml().failure()) return {.incident = nvml().failure()};
    tell({.stage = "sampling the GPUs"});
    if (!job_sampler_) job_sampler_.emplace(nvml(), command.root, command.watched_pid);
    return {.watch = job_sampler_->sample(command.group)};
  }

  Event list_cuda() const {
    tell({.stage = "CUDA start-up", .starting = true});
    const os::TraceSpan span("starting CUDA");
    return {.gpus = list_cuda_gpus()};
  }

  bool lock(const Gpu& gpu, const Command& command) {
    // A process can keep its GPU long after it is killed: over 30 s on a GB300 (sgl-project/sglang#36589).
    constexpr double longest_exit_seconds = 60;
    while (!locks_.take(gpu.id(), gpu.device_file(command.root))) {
      if (!command.waits_for_locks || age_.seconds() > longest_exit_seconds) return false;
      tell({.note = "waiting for an earlier worker to end"});
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return true;
  }

  Event lock_gpus(const Command& command) {
    tell({.stage = "CUDA start-up"});
    Incident locked{.kind = IncidentKind::locked, .detail = "another gpuvet run is loading it"};
    for (const auto& wanted : command.gpus_to_lock) {
      if (!lock(wanted, command)) locked.gpus.push_back(wanted.id());
    }
    if (locked.gpus.empty()) return {};
    return {.incident = locked};
  }

  Event start_cuda(const Command& command) {
    if (command.request.level != Level::passive && command.gpu.numa_node.known())
      binding_ = inventory::bind_to_numa_node(static_cast<int>(*command.gpu.numa_node));
    set_driver_variables(command);
    listed_ = *list_cuda().gpus;
    // Testing another GPU under this one's name would be far worse than testing none.
    if (command.group.empty() && listed_.size() != 1)
      throw std::runtime_error("CUDA did not follow CUDA_VISIBLE_DEVICES");
    return {};
  }

  Event open_gpu(Command command) {
    if (auto refusal = lock_gpus(command); refusal.incident) return refusal;
    if (listed_.empty()) start_cuda(command);
    tell({.gpus = listed_});
    if (command.request.level == Level::passive) return {};

    command.gpu.cuda = cuda_ = listed_.at(own_device(command)).cuda;
    open_context(own_device(command));
    if (command.group.empty()) {
      auto refusal = watch_own_gpu(command);
      if (!refusal.incident) lookahead_.prepare(checks::Opening::start_up, command);
      return refusal;
    }
    for (int device = 1; !command.rounds.empty() && device < std::ssize(listed_); ++device) {
      tell({});
      open_context(device);
    }
    return {};
  }

  /// The workers of a group do without this, because they have contexts on each other's GPUs.
  Event watch_own_gpu(const Command& command) {
    const auto& gpu = command.gpu;
    if (!gpu.memory.used_bytes.known() && !command.request.force && holds_foreign_memory(listed_)) {
      return {.incident =
                  Incident{.kind = IncidentKind::in_use, .detail = "CUDA shows that much of its memory is held"}};
    }
    const auto card = gpu.mig ? gpu.mig->card_uuid.value_or("") : gpu.id();
    const auto device = nvml().get<nvmlDevice_t>(NVML(nvmlDeviceGetHandleByUUID), card.c_str());
    if (device.known()) sampled_.emplace(nvml(), *device);
    // A MIG instance has neighbours on its GPU, and MPS lists its server.
    const bool shared =
        command.request.force || !command.request.limiting_variables.empty() ||
        std::ranges::count(gpu.usage.processes.value_or({}), ProcessKind::mps_server, &GpuProcess::kind) > 0;
    if (sampled_ && !gpu.mig && !shared) job_detector_.emplace(*sampled_);
    return {};
  }

  /// Each port's `gpu` becomes CUDA's number for it. One that another run has is left out.
  void take_gpus_of_ports(Command& command) {
    std::vector<std::optional<int>> devices;
    std::vector<std::string> taken;
    for (const auto& gpu : command.gpus_to_lock) {
      devices.push_back(lock(gpu, command) ? std::optional<int>(taken.size()) : std::nullopt);
      if (devices.back()) taken.push_back(gpu.id());
    }
    for (auto& port : command.ports) port.gpu = port.gpu ? devices.at(*port.gpu) : std::nullopt;
    setenv("CUDA_VISIBLE_DEVICES", fmt::format("{}", fmt::join(taken, ",")).c_str(), 1);
  }

  /// On a thread of its own. It sends the supervisor nothing, which would hide a hang of the main thread.
  Result run_head_start(const checks::Check& check, const Command& command, gpu::View scratch) const {
    std::optional<Sampler> sampler;
    if (sampled_) sampler.emplace(*sampled_);
    checks::Context context(check.spec, command, sampled_ ? &*sampled_ : nullptr,
                            {.tell = [](const Event&) {}, .gpu_is_taken = [this] { return gpu_is_taken(); }});
    context.priority = gpu::Priority::high;
    context.ahead = lookahead_.preparation_of(check);
    check.head_start(context, scratch);
    if (sampler) context.result().telemetry = sampler->so_far();
    return context.result();
  }

  checks::Uplink uplink_for(const Command& command, const std::function<Event(Event)>& with_telemetry) {
    return {.tell = [this, with_telemetry](const Event& event) { tell(with_telemetry(event)); },
            .meet = [this](const Event& event) { return meet(event); },
            .gpu_is_taken = [this] { return gpu_is_taken(); },
            .prepare_later_checks = [&](checks::Opening opening) { lookahead_.prepare(opening, command); },
            .wait_for_preparations = [&] { lookahead_.wait(command); },
            .lend =
                [&](gpu::View scratch, const std::function<void()>& untimed_work) {
                  lookahead_.lend(scratch, untimed_work, command, [&](const checks::Check& check, gpu::View lent) {
                    return run_head_start(check, command, lent);
                  });
                },
            .spare_memory = spare_memory_};
  }

  Event run_check(Command command) {
    command.gpu.cuda = cuda_;
    const auto check = std::ranges::find(catalog_, command.check, [](const auto& entry) { return entry.spec.id; });
    if (check == catalog_.end() || check->run == nullptr) throw std::logic_error("no such check: " + command.check);
    tell({.stage = command.check});
    if (!command.group.empty()) gpu::use_device(own_device(command));
    if (!command.ports.empty()) take_gpus_of_ports(command);
    if (!check->takes_spare_memory) spare_memory_->clear();

    std::optional<Sampler> sampler;
    if (sampled_) sampler.emplace(*sampled_);
    // A head start's telemetry stays, because it is of the time in which the link was loaded.
    const auto with_telemetry = [&](Event event) {
      if (event.result && !event.result->telemetry && sampler) event.result->telemetry = sampler->so_far();
      return event;
    };
    checks::Context context(check->spec, command, sampled_ ? &*sampled_ : nullptr, uplink_for(command, with_telemetry));
    context.ahead = lookahead_.preparation_of(*check);
    context.binding = binding_;
    auto& result = context.result();
    try {
      if (!check->bears_a_busy_host) lookahead_.wait(command);
      result = lookahead_.take_head_start(*check);
      context.give_way();
      check->run(context);
      context.give_way();
    } catch (const checks::GpuTaken&) {
      spare_memory_->clear();
      const auto detail = fmt::format("a job started on it, and gpuvet gave its memory back within {:.0f} ms",
                                      1000 * job_detector_->seconds_since_detection());
      return {.result = result, .incident = Incident{.kind = IncidentKind::in_use, .detail = detail}};
    } catch (const checks::Skip& skip) {
      result.status = Status::skipped;
      result.reason = skip.what();
    } catch (...) {
      context.keep_result();  // a wrong value that was seen before the error still counts
      throw;
    }
    return with_telemetry({.result = result});
  }

  const std::vector<checks::Check>& catalog_;
  os::Channel channel_{os::Descriptor(worker_descriptor)};
  mutable std::mutex telling_;
  LoadMonitor load_monitor_{[this](const std::string& library) { tell({.loading = library}); }};
  os::Stopwatch age_;
  std::optional<inventory::NumaBinding> binding_;
  std::optional<inventory::Nvml> nvml_;
  std::optional<inventory::NvmlGpu> sampled_;
  std::optional<JobDetector> job_detector_;
  std::optional<watch::JobSampler> job_sampler_;
  std::shared_ptr<std::vector<gpu::Buffer>> spare_memory_ = std::make_shared<std::vector<gpu::Buffer>>();
  Lookahead lookahead_{catalog_, [this](const std::string& stage) { tell({.stage = stage}); },
                       [this] {
                         if (gpu_is_taken()) throw checks::GpuTaken();
                       }};
  std::vector<Gpu> listed_;
  Reading<CudaFacts> cuda_;
  os::DeviceLocks locks_;
};

}  // namespace

int serve(const std::vector<checks::Check>& catalog) {
  os::join_parent_trace();
  Server(catalog).serve();
  return 0;
}

}  // namespace gpuvet::worker
