// Stale data cannot pass: the device is poisoned before each copy to it, and each copy to the host has a new pattern.
// What reaches the host is copied back to be verified.
#include "checks/context.hpp"
#include "gpu/pattern.hpp"
#include "inventory/pci.hpp"

namespace gpuvet::checks {
namespace {

/// One direction of the link, with a buffer at each end.
struct HostTransfer {
  gpu::View host, device;
  bool to_device;
  gpu::Pattern pattern;

  void prepare(unsigned round, cudaStream_t stream) {
    // The source on the host is written once: lines that a device has just written sit in one socket's cache.
    if (!to_device || round == 0) {
      ++pattern.seed;
      gpu::fill(device, pattern, stream);
      if (to_device) gpu::copy(host, device, stream);
    }
    if (to_device) gpu::poison(device, stream);
  }
  void run(cudaStream_t stream) const { gpu::copy(to_device ? device : host, to_device ? host : device, stream); }
  void verify(gpu::Tally* tally, cudaStream_t stream) const {
    if (!to_device) {
      gpu::poison(device, stream);
      gpu::copy(device, host, stream);
    }
    gpu::verify(device, pattern, tally, stream);
  }
  gpu::View destination() const { return to_device ? device : host; }
};

gpu::Timing time_one_way(const Context& context, HostTransfer transfer) {
  const auto& stream = context.stream();
  return context.measure({.prepare = [&](unsigned round) { transfer.prepare(round, stream); },
                          .work = [&](gpu::Tally*) { transfer.run(stream); },
                          .verify = [&](gpu::Tally* tally) { transfer.verify(tally, stream); },
                          .output = transfer.destination()});
}

gpu::Timing time_both_ways(const Context& context, HostTransfer in, HostTransfer out) {
  const auto& stream = context.stream();
  const gpu::Stream second;
  return context.measure({.prepare =
                              [&](unsigned round) {
                                in.prepare(round, stream);
                                out.prepare(round, stream);
                              },
                          .work =
                              [&](gpu::Tally*) {
                                second.follow(stream);
                                in.run(stream);
                                out.run(second);
                                stream.follow(second);
                              },
                          .verify =
                              [&](gpu::Tally* tally) {
                                in.verify(tally, stream);
                                out.verify(tally, stream);
                              },
                          .output = out.destination()});
}

void run_link_host(Context& context) {
  const auto bytes = context.buffer_bytes(128 * gpu::mib, 4);
  // The worker has bound itself to the GPU's NUMA node, so these pages are local.
  const auto host = gpu::Buffer::pinned(2 * bytes);
  const auto device = gpu::Buffer::device(2 * bytes);
  const HostTransfer in{host.first(bytes), device.first(bytes), true, {300}};
  const HostTransfer out{host.part(bytes, bytes), device.part(bytes, bytes), false, {400}};

  context.record_rate("to_device", gigabytes(host.bytes), time_one_way(context, {host, device, true, {100}}));
  context.record_rate("to_host", gigabytes(host.bytes), time_one_way(context, {host, device, false, {200}}));
  context.record_rate("both", gigabytes(2 * bytes), time_both_ways(context, in, out));

  // An idle link drops its speed, so the hops are read while copies run.
  for (int copy = 0; copy < 4; ++copy) in.run(context.stream());
  for (const auto& address : context.command().pci_path) {
    context.result().hops.push_back({address, inventory::read_pcie_link(context.command().root, address)});
  }
  context.stream().wait();
}

}  // namespace

Check link_host() {
  return {{.id = "link.host",
           .summary = "Copies between the GPU and pinned memory on its own NUMA node",
           .scope = Scope::gpu_in_turn,
           .metrics = {{"to_device", "GB/s"}, {"to_host", "GB/s"}, {"both", "GB/s"}}},
          run_link_host};
}

}  // namespace gpuvet::checks
