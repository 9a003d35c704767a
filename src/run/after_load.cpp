#include "run/after_load.hpp"

#include <algorithm>

namespace gpuvet::run {
namespace {

void note_host_counters(const Node& later, Node& node) {
  if (later.kernel_log.known()) {
    auto events = *later.kernel_log;
    const auto before = node.kernel_log.value_or({});
    for (auto& event : events) {
      const auto old = std::ranges::find_if(before, [&](const KernelEvent& any) { return any.same_source(event); });
      event.count_under_load = std::max<std::int64_t>(0, event.count - (old == before.end() ? 0 : old->count));
    }
    node.kernel_log = events;
  }
  if (!node.pci.known()) return;
  auto tree = *node.pci;
  for (auto& function : tree) {
    const auto* now = later.find_function(function.address);
    if (function.detail && now != nullptr && now->detail)
      function.detail->aer_after_load = {now->detail->aer_corrected, now->detail->aer_nonfatal, now->detail->aer_fatal};
  }
  node.pci = tree;
}

}  // namespace

void read_after_load(Supervisor& supervisor, Worker& node_reader, const std::vector<Gpu*>& gpus, Report& report) {
  auto& command = node_reader.command;
  command.task = Task::reread_host;
  for (const auto& function : report.node.pci.value_or({})) {
    if (function.detail) command.pci_path.push_back(function.address);
  }
  supervisor.ask({&node_reader});
  if (node_reader.reply.node) note_host_counters(*node_reader.reply.node, report.node);

  command.task = Task::reread_gpu;
  for (Gpu* gpu : gpus) {
    command.gpu = *gpu;
    supervisor.ask({&node_reader});
    if (node_reader.reply.gpus && !node_reader.reply.gpus->empty())
      gpu->after_load = node_reader.reply.gpus->front().after_load;
    if (auto incident = node_reader.reply.incident) {
      incident->gpus = {gpu->id()};
      report.incidents.push_back(*incident);
    }
  }
}

}  // namespace gpuvet::run
