#include "watch/job_sampler.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "model/occupancy.hpp"

namespace gpuvet::watch {
namespace {

// A sick GPU can raise Xids without end.
constexpr int most_xids_per_sample = 256;

}  // namespace

JobSampler::JobSampler(const inventory::Nvml& nvml, inventory::Path root, std::int64_t command)
    : nvml_(nvml), root_(std::move(root)), command_(command) {
  const auto no_events = nvml.call(NVML(nvmlEventSetCreate), &events_);
  for (unsigned index = 0; index < nvml.get<unsigned>(NVML(nvmlDeviceGetCount_v2)).value_or(0); ++index) {
    const auto device = nvml.get<nvmlDevice_t>(NVML(nvmlDeviceGetHandleByIndex_v2), index);
    if (!device.known()) continue;
    Card card{*device, no_events, compute_pids(nvml, *device).value_or({})};
    if (!no_events)
      card.no_events = nvml.call(NVML(nvmlDeviceRegisterEvents), *device, nvmlEventTypeXidCriticalError, events_);
    cards_[static_cast<int>(index)] = card;
  }
}

WatchUpdate JobSampler::sample(const std::vector<Gpu>& gpus) {
  WatchUpdate update;
  const double seconds = std::exchange(since_sample_, {}).seconds();
  if (meters_.empty()) {
    start_meters(gpus, update);
  } else {
    update.sample.seconds = seconds;
    read_gpus(update);
    read_processes(update);
  }
  read_xids(update);
  read_ras(update);
  for (auto& [pid, tracked] : processes_) {
    if (std::exchange(tracked.told, true)) continue;
    update.processes.push_back(tracked.identity.process);
    if (const auto& why = tracked.identity.unread) update.unread.push_back({"ranks", {}, why->text()});
  }
  return update;
}

void JobSampler::start_meters(const std::vector<Gpu>& gpus, WatchUpdate& update) {
  SharedFiles files;
  for (const auto& gpu : gpus) {
    auto& card = cards_[gpu.index];
    if (card.no_events) update.unread.push_back({"Xid events", {gpu.id()}, card.no_events->text()});
    auto* instance = card.device;
    if (gpu.mig) {
      instance = nvml_.get<nvmlDevice_t>(NVML(nvmlDeviceGetHandleByUUID), gpu.id().c_str()).value_or(nullptr);
      card.first_pids.clear();
    }
    const auto listed = gpu.usage.processes.value_or({});
    card.hides_processes = !gpu.mig && listed.empty() && other_user(gpu);
    meters_.emplace_back(std::piecewise_construct, std::tuple(gpu.index),
                         std::forward_as_tuple(nvml_, gpu.id(), card.device, instance));
    for (const auto pid : card.first_pids) track(pid, files);
  }
}

const JobSampler::Tracked& JobSampler::track(std::int64_t pid, SharedFiles& files) {
  if (processes_.contains(pid)) return processes_.at(pid);
  auto identity = identify_process(root_, pid);
  auto& process = identity.process;
  process.from_command = command_ > 0 && descends_from(root_, pid, command_);
  // A process that a GPU process has started, such as a data loader's worker, is part of the same job.
  const auto parent = processes_.find(read_process_stat(process_folder(root_, pid)).value_or(ProcessStat{}).parent);
  if (parent != processes_.end() && process.ranks.value_or(1) == 1) process.job = parent->second.identity.process.job;
  return processes_.emplace(pid, Tracked{std::move(identity), ProcessMeter(root_, pid, files)}).first->second;
}

void JobSampler::read_gpus(WatchUpdate& update) {
  for (auto& [index, meter] : meters_) {
    auto& pids = update.sample.gpus.emplace_back(meter.read(update.sample.seconds, update.unread)).pids;
    auto& card = cards_[index];
    card.hides_processes = card.hides_processes && pids.empty();
    if (card.hides_processes) pids = {hidden_pid};
    for (const auto pid : std::exchange(card.first_pids, {})) {
      if (std::ranges::count(pids, pid) == 0) pids.push_back(pid);
    }
  }
}

void JobSampler::read_processes(WatchUpdate& update) {
  std::set<std::int64_t> listed;
  std::map<std::int64_t, double> activity;
  SharedFiles files;
  auto meter = meters_.begin();
  for (const auto& gpu : update.sample.gpus) {
    listed.insert(gpu.pids.begin(), gpu.pids.end());
    auto& own_meter = (meter++)->second;
    std::set<int> jobs;
    for (const auto pid : gpu.pids) jobs.insert(track(pid, files).identity.process.job);
    // This call costs as much as all the others together.
    if (jobs.size() < 2) continue;
    auto shares = own_meter.activity_by_process();
    for (const auto pid : gpu.pids) {
      if (shares) activity[pid] = std::max(activity[pid], (*shares)[pid]);
    }
  }
  std::erase_if(processes_, [&](const auto& entry) { return !listed.contains(entry.first); });
  for (const auto pid : listed) {
    auto& sample = update.sample.processes.emplace_back(processes_.at(pid).meter.read(files));
    if (activity.contains(pid)) sample.gpu_active = activity[pid];
  }
}

void JobSampler::read_xids(WatchUpdate& update) const {
  for (int taken = 0; events_ != nullptr && taken < most_xids_per_sample; ++taken) {
    nvmlEventData_t event{};
    if (nvml_.call(NVML(nvmlEventSetWait_v2), events_, &event, 0U)) return;
    for (const auto& [index, card] : cards_) {
      if (card.device == event.device) update.xids.push_back({.gpu = index, .code = static_cast<int>(event.eventData)});
    }
  }
}

void JobSampler::read_ras(WatchUpdate& update) {
  std::map<int, std::vector<std::int64_t>> jobs;
  for (const auto& [pid, tracked] : processes_) {
    const auto& [process, port, unread] = tracked.identity;
    if (!port) continue;
    jobs[process.job].push_back(pid);
    pollers_.try_emplace(process.job, root_, *port);
  }
  std::erase_if(pollers_, [&](const auto& entry) { return !jobs.contains(entry.first); });
  for (const auto& [job, pids] : jobs) {
    const auto answer = pollers_.at(job).poll(pids);
    if (!answer || !answer->known() || processes_.at(pids.front()).identity.process.job != job) continue;
    join_job(job, **answer);
    update.sample.ras.emplace_back((*answer)->sample).job = job;
  }
}

/// Ranks that were started with no launcher, as by torch.multiprocessing or vLLM, show their job only through RAS.
void JobSampler::join_job(int job, const RasAnswer& answer) {
  for (const auto& [pid, rank] : answer.local_ranks) {
    const auto tracked = processes_.find(pid);
    if (tracked == processes_.end()) continue;
    auto& process = tracked->second.identity.process;
    if (process.ranks.value_or(0) >= answer.job_size) continue;
    process.job = job;
    process.rank = rank;
    process.ranks = answer.job_size;
    tracked->second.told = false;
  }
}

}  // namespace gpuvet::watch
