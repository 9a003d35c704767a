#include "worker/worker.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/text.hpp"
#include "gpu/clock.hpp"
#include "inventory/host/host.hpp"
#include "inventory/host/numa.hpp"
#include "inventory/pci/tree.hpp"
#include "os/channel.hpp"
#include "os/lock.hpp"
#include "os/stopwatch.hpp"
#include "protocol/worker.hpp"
#include "watch/job_sampler.hpp"
#include "worker/cuda_facts.hpp"
#include "worker/cuda_trouble.hpp"
#include "worker/load_monitor.hpp"
#include "worker/lookout.hpp"
#include "worker/sampler.hpp"

namespace gpuvet::worker {
namespace {

/// For a GPU on which NVML shows no memory. Our own context takes up to about 600 MiB.
bool holds_foreign_memory(const std::vector<Gpu>& listed) {
  const auto& cuda = *listed.at(0).cuda;
  const auto held = static_cast<std::size_t>(cuda.global_memory_bytes) - gpu::free_memory();
  return !cuda.integrated && held > (cuda.kernel_time_limit ? 5 : 1) * gpu::gib;
}

/// Seeing one GPU alone, CUDA starts faster, and a sick neighbour cannot stop it.
std::string visible_devices(const Command& command) {
  if (command.group.empty() || command.request.rehearsal > 0) return command.gpu.id();
  std::string ids;
  for (const auto& member : command.group) ids += (ids.empty() ? "" : ",") + member.id();
  return ids;
}

int own_device(const Command& command) {
  return command.device_of(std::ranges::find(command.group, command.gpu.id(), &Gpu::id) - command.group.begin());
}

/// A sound card or drive answers in milliseconds. The supervisor must not take the wait for a hang of the whole host.
double device_patience(const Command& command) { return std::min(3.0, command.request.timeout_seconds / 2); }

class Server {
 public:
  explicit Server(const std::vector<checks::Check>& catalog) : catalog_(catalog) {}

  void serve() {
    while (const auto command = next_command()) handle(*command);
  }

 private:
  std::optional<Command> next_command() {
    do {
      if (const auto line = channel_.next_line()) return parse_command(*line);
    } while (channel_.receive());
    return std::nullopt;
  }

  std::vector<std::string> meet(const Event& with_offer) {
    tell(with_offer);
    const auto answer = next_command();
    if (!answer) throw std::runtime_error("the supervisor has gone");
    return answer->offers;
  }

  void handle(const Command& command) {
    Event reply;
    try {
      switch (command.task) {
        case Task::read_node: reply = read_node(command); break;
        case Task::read_gpu: reply = read_gpu(command); break;
        case Task::list_cuda: reply = list_cuda(); break;
        case Task::open_gpu: reply = open_gpu(command); break;
        case Task::run_check: reply = run_check(command); break;
        case Task::reread_host: reply = reread_host(command); break;
        case Task::reread_gpu: reply = reread_gpu(command.gpu); break;
        case Task::sample: reply = sample_job(command); break;
        case Task::resume: throw std::logic_error("nothing waits to be resumed");
      }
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
      nvml_.emplace();
    }
    return *nvml_;
  }

  Event read_node(const Command& command) {
    tell({.stage = "reading the host"});
    auto node = inventory::read_host(command.root, device_patience(command));
    node.software.cuda_runtime = cuda_runtime_version();
    tell({.node = node});
    inventory::read_driver(nvml(), node);
    return {.node = node, .incident = nvml().failure()};
  }

  Event read_gpu(const Command& command) {
    auto blank = command.gpu;
    if (nvml().failure()) return {.incident = nvml().failure()};
    tell({.stage = "NVML queries"});
    const auto device =
        nvml().get<nvmlDevice_t>(NVML(nvmlDeviceGetHandleByIndex_v2), static_cast<unsigned>(blank.index));
    if (!device.known()) {
      blank.uuid = blank.pci = blank.name = device.why();
      // A scheduler hides a GPU by refusing its device file. One that NVML counts and cannot reach otherwise is lost.
      const auto kind = device.why().kind == Absence::no_permission ? IncidentKind::no_access : IncidentKind::gpu_lost;
      return {.gpus = std::vector{blank}, .incident = Incident{.kind = kind, .detail = device.why().text()}};
    }
    const inventory::NvmlGpu reader(nvml(), *device);
    const auto identity = reader.identity(blank.index);
    tell({.gpus = std::vector{identity}});
    Event reply{.gpus = reader.complete(identity, command.request.level >= Level::standard)};
    auto& read = reply.gpus->front();
    read.usage.shared_with_windows = blank.usage.shared_with_windows;
    if (const auto node = reader.own_numa_node(); node.known() && !read.mig)
      read.memory.page_cache_bytes = inventory::page_cache_bytes(command.root, *node);
    if (nvml().loss()) {
      reply.incident = Incident{.kind = IncidentKind::gpu_lost, .detail = nvml().loss()->detail};
    } else if (!read.uuid.known() || (read.memory.total_bytes.why().kind == Absence::error &&
                                      read.thermal.gpu_c.why().kind == Absence::error)) {
      const auto& why = read.uuid.known() ? read.memory.total_bytes.why() : read.uuid.why();
      reply.incident =
          Incident{.kind = IncidentKind::library_error, .detail = "the GPU's facts cannot be read: " + why.text()};
    }
    return reply;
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

  Event reread_gpu(Gpu gpu) {
    if (nvml().failure()) return {};
    tell({.stage = "NVML queries after the load"});
    const auto device = nvml().get<nvmlDevice_t>(NVML(nvmlDeviceGetHandleByIndex_v2), static_cast<unsigned>(gpu.index));
    gpu.after_load = device.known() ? inventory::NvmlGpu(nvml(), *device).counters()
                                    : Counters{.ecc = {.volatile_uncorrected = device.why()}};
    if (nvml().loss()) return {.incident = Incident{.kind = IncidentKind::gpu_lost, .detail = nvml().loss()->detail}};
    return {.gpus = std::vector{gpu}};
  }

  Event sample_job(const Command& command) {
    if (nvml().failure()) return {.incident = nvml().failure()};
    tell({.stage = "sampling the GPUs"});
    if (!job_sampler_) job_sampler_.emplace(nvml(), command.root, command.watched_pid);
    return {.watch = job_sampler_->sample(command.group)};
  }

  Event list_cuda() const {
    tell({.stage = "CUDA start-up", .starting = true});
    return {.gpus = list_cuda_gpus()};
  }

  bool lock(const Gpu& gpu, const Command& command) {
    // A process can keep its GPU long after it is killed: over 30 s on a GB300 (sgl-project/sglang#36589).
    constexpr double longest_exit_seconds = 60;
    while (!locks_.take(gpu.id(), gpu.device_file(command.root))) {
      if (!command.waits_for_locks || age_.seconds() > longest_exit_seconds) return false;
      tell({.note = "waiting for an earlier worker to end"});
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    return true;
  }

  Event open_gpu(const Command& command) {
    const auto& gpu = command.gpu;
    const bool load = command.request.level != Level::passive;
    tell({.stage = "CUDA start-up"});
    Incident locked{.kind = IncidentKind::locked, .detail = "another gpuvet run is loading it"};
    for (const auto& wanted : command.gpus_to_lock) {
      if (!lock(wanted, command)) locked.gpus.push_back(wanted.id());
    }
    if (!locked.gpus.empty()) return {.incident = locked};
    if (load && gpu.numa_node.known()) binding_ = inventory::bind_to_numa_node(static_cast<int>(*gpu.numa_node));
    setenv("CUDA_VISIBLE_DEVICES", visible_devices(command).c_str(), 1);
    if (command.rail) {
      // A site's own choice of cards stands.
      setenv("NCCL_IB_HCA", ("=" + *command.rail).c_str(), 0);
      // Within an NVL72 rack NCCL would otherwise use NVLink, and leave the NIC untested.
      setenv("NCCL_MNNVL_ENABLE", "0", 1);
    }
    const auto listed = list_cuda();
    tell(listed);
    if (!load) return {};

    cuda_ = listed.gpus->at(own_device(command)).cuda;
    gpu::use_device(own_device(command));
    const gpu::Stream stream;
    gpu::spin(0, stream);  // finds out now whether this build has code for the GPU
    stream.wait();
    if (command.group.empty() && !gpu.memory.used_bytes.known() && !command.request.force &&
        holds_foreign_memory(*listed.gpus)) {
      return {.incident =
                  Incident{.kind = IncidentKind::in_use, .detail = "CUDA shows that much of its memory is held"}};
    }
    const auto card = gpu.mig ? gpu.mig->card_uuid.value_or("") : gpu.id();
    const auto device = nvml().get<nvmlDevice_t>(NVML(nvmlDeviceGetHandleByUUID), card.c_str());
    if (device.known()) sampled_.emplace(nvml(), *device);
    // The checks between GPUs have contexts on each other's, and a MIG instance has neighbours on its card. MPS lists
    // its server.
    const bool shared =
        command.request.force || !command.request.limiting_variables.empty() ||
        std::ranges::count(gpu.usage.processes.value_or({}), ProcessKind::mps_server, &GpuProcess::kind) > 0;
    if (sampled_ && command.group.empty() && !gpu.mig && !shared) lookout_.emplace(*sampled_);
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

  void prepare_after(std::vector<checks::Check>::const_iterator check, const Command& command) {
    while (++check != catalog_.end()) {
      if (check->prepare != nullptr && contains(command.request.checks, check->spec.id) &&
          !prepared_.contains(check->spec.id))
        prepared_[check->spec.id] = std::async(std::launch::async, check->prepare, command);
    }
  }

  Event run_check(Command command) {
    command.gpu.cuda = cuda_;
    const auto check = std::ranges::find(catalog_, command.check, [](const auto& entry) { return entry.spec.id; });
    if (check == catalog_.end() || check->run == nullptr) throw std::logic_error("no such check: " + command.check);
    tell({.stage = command.check});
    if (!command.group.empty()) gpu::use_device(own_device(command));
    if (!command.ports.empty()) take_gpus_of_ports(command);

    std::optional<Sampler> sampler;
    if (sampled_) sampler.emplace(*sampled_);
    const auto with_telemetry = [&](Event event) {
      if (event.result && sampler) event.result->telemetry = sampler->so_far();
      return event;
    };
    checks::Context context(
        check->spec, command, sampled_ ? &*sampled_ : nullptr,
        {[&](const Event& event) { tell(with_telemetry(event)); }, [this](const Event& event) { return meet(event); },
         [this] { return lookout_ && lookout_->gpu_is_taken(); }, [&] { prepare_after(check, command); }});
    for (const auto& [id, preparation] : prepared_) {
      if (!check->bears_a_busy_host) preparation.wait();
    }
    if (prepared_.contains(command.check)) context.ahead = prepared_.at(command.check);
    context.binding = binding_;
    auto& result = context.result();
    try {
      context.give_way();
      check->run(context);
      context.give_way();
    } catch (const checks::GpuTaken&) {
      const auto detail = fmt::format("a job started on it, and gpuvet gave its memory back within {:.0f} ms",
                                      1000 * lookout_->seconds_since_sighting());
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
  std::optional<Lookout> lookout_;
  std::optional<watch::JobSampler> job_sampler_;
  std::map<std::string, std::shared_future<std::shared_ptr<void>>> prepared_;
  Reading<CudaFacts> cuda_;
  os::DeviceLocks locks_;
};

}  // namespace

int serve(const std::vector<checks::Check>& catalog) {
  Server(catalog).serve();
  return 0;
}

}  // namespace gpuvet::worker
