// A libibverbs.so.1 whose ports take real time for a write. It is strict about keys, bounds, states and the queue's
// depth.
#include <infiniband/verbs.h>
#include <chrono>
#include <cstring>
#include <deque>
#include <list>
#include "simulation/world.hpp"

#undef ibv_query_port
#undef ibv_reg_mr

using gpuvet::simulation::world;

namespace {

using Clock = std::chrono::steady_clock;

struct Queue {
  ibv_qp handle{};
  gpuvet::Scenario port;
  unsigned depth = 0;
  std::deque<Clock::time_point> ends;
  std::set<std::uint64_t> moved;
};

/// The one of this process.
Queue& queue() {
  static Queue only;
  return only;
}
ibv_mr region;

bool is_registered(std::uint64_t address, std::uint32_t length, std::uint32_t key) {
  const auto start = reinterpret_cast<std::uintptr_t>(region.addr);
  return key == region.lkey && address >= start && address + length <= start + region.length;
}

bool is_on_a_gpu(const void* address) {
  const auto above = world().allocations.upper_bound(static_cast<const char*>(address));
  return above != world().allocations.begin() && address < std::prev(above)->first + std::prev(above)->second.bytes;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
int post_send(ibv_qp* handle, ibv_send_wr* write, ibv_send_wr**) {
  auto& own = queue();
  const auto& from = *write->sg_list;
  const auto& to = write->wr.rdma;
  if (handle->state != IBV_QPS_RTS || own.ends.size() == own.depth ||
      !is_registered(from.addr, from.length, from.lkey) || !is_registered(to.remote_addr, from.length, to.rkey))
    return EINVAL;
  auto* target = reinterpret_cast<char*>(to.remote_addr);
  const bool on_gpu = is_on_a_gpu(target);
  const bool corrupts = own.port.value("fault", "") == "corrupts";
  const std::chrono::duration<double> time(from.length / own.port[on_gpu ? "gpu_gb_per_s" : "gb_per_s"].get<double>() /
                                           1e9);
  own.ends.push_back((own.ends.empty() ? Clock::now() : own.ends.back()) +
                     std::chrono::duration_cast<Clock::duration>(time));
  if (on_gpu) {
    world().memory.copy(target, reinterpret_cast<void*>(from.addr), from.length);
    if (corrupts) world().memory.write(target, 8, gpuvet::simulation::garbage);
  } else if (own.moved.insert(from.addr).second) {
    std::memcpy(target, reinterpret_cast<void*>(from.addr), from.length);
    if (corrupts) *target ^= 1;
  }
  return 0;
}
// NOLINTEND(performance-no-int-to-ptr)

int poll_cq(ibv_cq*, int, ibv_wc* completion) {
  auto& own = queue();
  const auto fault = own.port.value("fault", "");
  if (own.ends.empty() || fault == "hangs" || own.ends.front() > Clock::now()) return 0;
  own.ends.pop_front();
  if (own.ends.empty()) own.moved.clear();
  completion->status = fault == "fails" ? IBV_WC_RETRY_EXC_ERR : IBV_WC_SUCCESS;
  return 1;
}

template <class T>
int release(T* made) {
  delete made;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ibv_device** ibv_get_device_list(int* count) {
  static std::list<ibv_device> devices;
  static std::vector<ibv_device*> list;
  for (const auto& port : list.empty() ? world().scenario["ports"] : gpuvet::Scenario()) {
    list.push_back(&devices.emplace_back());
    port["name"].get<std::string>().copy(list.back()->name, sizeof list.back()->name - 1);
  }
  *count = static_cast<int>(list.size());
  return list.data();
}

void ibv_free_device_list(ibv_device**) {}
const char* ibv_get_device_name(ibv_device* device) { return device->name; }
const char* ibv_wc_status_str(ibv_wc_status) { return "transport retry counter exceeded"; }

ibv_context* ibv_open_device(ibv_device* device) {
  queue() = {};
  for (const auto& port : world().scenario["ports"]) {
    if (port["name"] == device->name) queue().port = port;
  }
  auto* context = new ibv_context{.device = device};
  context->ops.post_send = post_send;
  context->ops.poll_cq = poll_cq;
  return context;
}

int ibv_close_device(ibv_context* context) { return release(context); }
ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{.context = context}; }
int ibv_dealloc_pd(ibv_pd* domain) { return release(domain); }
ibv_cq* ibv_create_cq(ibv_context* context, int, void*, ibv_comp_channel*, int) {
  return new ibv_cq{.context = context};
}
int ibv_destroy_cq(ibv_cq* completions) { return release(completions); }
int ibv_destroy_qp(ibv_qp*) { return 0; }
int ibv_dereg_mr(ibv_mr*) { return 0; }

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* shape) {
  queue().handle = {.context = domain->context, .qp_num = 7, .state = IBV_QPS_RESET};
  queue().depth = shape->cap.max_send_wr;
  return &queue().handle;
}

int ibv_query_port(ibv_context*, std::uint8_t, _compat_ibv_port_attr* out) {
  auto& port = *reinterpret_cast<ibv_port_attr*>(out);
  const bool roce = queue().port.value("roce", false);
  port = {.active_mtu = IBV_MTU_4096, .gid_tbl_len = 8, .lid = static_cast<std::uint16_t>(roce ? 0 : 9)};
  port.link_layer = roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
  return 0;
}

int ibv_query_gid(ibv_context*, std::uint8_t, int index, ibv_gid* gid) {
  gid->global.interface_id = index < 4 ? index + 1 : 0;
  return 0;
}

int ibv_modify_qp(ibv_qp* handle, ibv_qp_attr* state, int) {
  const auto& path = state->ah_attr;
  const bool reaches_itself = queue().port.value("roce", false)
                                  ? path.is_global == 1 && path.grh.dgid.global.interface_id == path.grh.sgid_index + 1U
                                  : path.dlid == 9;
  if (state->qp_state != handle->state + 1 || !reaches_itself || state->dest_qp_num != handle->qp_num) return EINVAL;
  handle->state = state->qp_state;
  return 0;
}

ibv_mr* ibv_reg_mr(ibv_pd*, void* address, std::size_t bytes, int access) {
  const auto fault = queue().port.value("fault", "");
  errno = ENOMEM;
  if ((access & IBV_ACCESS_REMOTE_WRITE) == 0 || fault == "locks nothing" ||
      (fault == "no gpudirect" && is_on_a_gpu(address)))
    return nullptr;
  region = {.addr = address, .length = bytes, .lkey = region.lkey + 1, .rkey = region.lkey + 1};
  return &region;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
