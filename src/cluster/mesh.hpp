// Messages between ranks, through the MPI helper, and a watch on who is alive. Rank 0 watches all others, and a deputy
// on another host watches rank 0. MPI can hang, so this process never calls it.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "os/child.hpp"
#include "os/interrupt.hpp"
#include "os/stopwatch.hpp"
#include "protocol/ranks.hpp"

namespace gpuvet::cluster {

class Mesh {
 public:
  /// Throws std::runtime_error where MPI does not start.
  Mesh(const std::string& helper, const std::string& host, double timeout_seconds);

  int rank() const { return rank_; }
  /// For each rank.
  const std::vector<std::string>& hosts() const { return hosts_; }

  void send(int to, Message message);
  /// The next message on one of these topics. Empty once the job is ending.
  std::optional<Message> receive(std::initializer_list<Topic> topics);

  /// Whether a rank was lost or a signal came. Either also interrupts this process's supervisor.
  bool ending() const { return interrupt_.happened(); }
  /// For a job that is ending: waits for the roll call, and returns the watched ranks that are gone.
  std::vector<LostRank> lost();

  /// Whether this process has just been continued after a stop, so that another has ended the job for it.
  bool was_stopped() const { return since_pause_ && since_pause_->seconds() < timeout_seconds_; }

  /// Leaves MPI together with all other ranks.
  void finish();
  /// Makes the launcher end all ranks.
  void abort(int status);

 private:
  void listen(const std::stop_token& stop);
  /// False where nothing came in that time.
  bool read(int milliseconds);
  void note_silence(double seconds, const std::string& detail);
  void call_roll();
  void leave(const std::string& order, double seconds);

  double timeout_seconds_;
  os::Interrupt interrupt_;
  os::Child helper_;
  int rank_ = 0, deputy_ = 1;
  std::vector<std::string> hosts_;
  /// The ranks that watch this one are the ones that it watches.
  std::map<int, os::Stopwatch> last_seen_;
  std::vector<LostRank> lost_;
  std::optional<std::pair<int, os::Stopwatch>> first_goodbye_;
  os::Stopwatch awake_;
  std::optional<os::Stopwatch> since_pause_;
  bool helper_gone_ = false;

  std::mutex sending_, mutex_;
  std::condition_variable arrived_;
  std::deque<Message> inbox_;
  std::jthread listener_;
};

}  // namespace gpuvet::cluster
