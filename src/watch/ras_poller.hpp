// Asks NCCL's RAS of one job again and again, in the background, and boils each answer down to a RasSample.
#pragma once

#include <future>
#include <map>

#include "model/watch.hpp"
#include "os/stopwatch.hpp"
#include "watch/ras_client.hpp"

namespace gpuvet::watch {

struct RasAnswer {
  RasSample sample;
  /// The job's processes on this host, each with its global rank where the answer shows that.
  std::map<std::int64_t, std::optional<int>> local_ranks;
  int job_size = 0;
  std::size_t bytes = 0;
};

/// `own_addresses` are the IP addresses of this host. Throws InputError where `text` is no RAS status.
RasAnswer digest_ras(const std::string& text, const std::vector<std::string>& own_addresses);

class RasPoller {
 public:
  RasPoller(inventory::Path root, int port) : root_(std::move(root)), port_(port) {}

  /// Starts a query if one is due, and gives the answer to an earlier one if that has come. It never waits for the job.
  /// `pids` are the job's processes on this host.
  std::optional<Reading<RasAnswer>> poll(const std::vector<std::int64_t>& pids);

 private:
  std::optional<Reading<RasAnswer>> take_answer(const std::vector<std::int64_t>& pids);
  void start_query(const std::vector<std::int64_t>& pids);

  inventory::Path root_;
  int port_;
  std::optional<RasListener> listener_;
  /// Those among which the listener was last looked for.
  Sockets searched_;
  std::future<Reading<RasAnswer>> query_;
  os::Stopwatch since_query_;
  double pause_seconds_ = 0;
  std::size_t searches_ = 0;
};

}  // namespace gpuvet::watch
