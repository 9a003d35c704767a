#include "cluster/mesh.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "mpi/relay.hpp"

namespace gpuvet::cluster {
namespace {

// Open MPI sends KILL one second after TERM.
constexpr double roll_call_seconds = 0.5;

bool is_readable(const os::Channel& channel, int milliseconds) {
  pollfd socket{channel.descriptor(), POLLIN, 0};
  return poll(&socket, 1, milliseconds) > 0;
}

}  // namespace

Mesh::Mesh(const std::string& helper, const std::string& host, double timeout_seconds)
    : timeout_seconds_(timeout_seconds), helper_({helper, "--relay-for", host}, relay_descriptor) {
  // Starting thousands of ranks takes longer than any later step.
  const double patience = std::max(4 * timeout_seconds, 30.0);
  std::optional<std::string> introduction;
  for (const os::Stopwatch clock; !(introduction = helper_.channel().next_line());) {
    if (ending() || clock.seconds() > patience)
      throw std::runtime_error(fmt::format("MPI did not start on all ranks in {:.0f} s", clock.seconds()));
    if (is_readable(helper_.channel(), 50) && !helper_.channel().receive())
      throw std::runtime_error(
          helper +
          " could not start MPI. Is the MPI that it was built with installed? For a package, that is Open MPI.");
  }
  hosts_ = split(*introduction, '\t');
  rank_ = std::stoi(hosts_.at(0));
  hosts_.erase(hosts_.begin());
  const auto elsewhere = std::ranges::find_if(hosts_, [&](const auto& other) { return other != hosts_[0]; });
  if (elsewhere != hosts_.end()) deputy_ = static_cast<int>(elsewhere - hosts_.begin());
  for (int other = 1; rank_ == 0 && other < std::ssize(hosts_); ++other) last_seen_[other] = {};
  if (rank_ == deputy_) last_seen_[0] = {};
  awake_ = {};
  listener_ = std::jthread([this](const std::stop_token& stop) { listen(stop); });
}

void Mesh::send(int to, Message message) {
  message.from = rank_;
  const auto line = fmt::format("{} {}", to, to_json(message));
  const std::scoped_lock lock(sending_);
  helper_.channel().send(line);
}

std::optional<Message> Mesh::receive(std::initializer_list<Topic> topics) {
  std::unique_lock lock(mutex_);
  while (!ending()) {
    const auto found = std::ranges::find_first_of(inbox_, topics, {}, &Message::topic);
    if (found != inbox_.end()) {
      auto message = std::move(*found);
      inbox_.erase(found);
      return message;
    }
    arrived_.wait_for(lock, std::chrono::milliseconds(20));
  }
  return std::nullopt;
}

bool Mesh::read(int milliseconds) {
  if (helper_gone_ || !is_readable(helper_.channel(), milliseconds)) return false;
  helper_gone_ = !helper_.channel().receive();
  while (const auto line = helper_.channel().next_line()) {
    auto message = parse_message(*line);
    if (last_seen_.contains(message.from)) last_seen_[message.from] = {};
    if (message.topic == Topic::goodbye || message.topic == Topic::end) last_seen_.erase(message.from);
    if (message.topic == Topic::roll_call) send(message.from, {});
    if (message.topic == Topic::goodbye && !first_goodbye_) first_goodbye_ = {message.from, {}};
    if (message.topic > Topic::end) continue;
    const std::scoped_lock lock(mutex_);
    inbox_.push_back(std::move(message));
    arrived_.notify_all();
  }
  return true;
}

void Mesh::note_silence(double seconds, const std::string& detail) {
  // A rank that was stopped itself has read no messages, and must accuse nobody.
  if (std::exchange(awake_, {}).seconds() > timeout_seconds_ / 2) {
    since_pause_.emplace();
  }
  if (was_stopped()) return;
  for (const auto& [other, last_seen] : last_seen_) {
    if (last_seen.seconds() > seconds) lost_.push_back({other, hosts_[other], detail});
  }
  // Where all fall silent together, it is MPI that has stalled. Beats are spread out, hence the margin.
  const auto quiet = [&](const auto& entry) { return entry.second.seconds() > seconds * 2 / 3; };
  if (!lost_.empty() && hosts_.size() > 2 && last_seen_.size() + 1 == hosts_.size() &&
      std::ranges::all_of(last_seen_, quiet)) {
    lost_ = {{0, "", "lost touch with all others; the launcher's own message names any that died"}};
  }
}

void Mesh::listen(const std::stop_token& stop) {
  os::Stopwatch since_beat;
  while (!stop.stop_requested() && !ending()) {
    // Silence counts only once all that has come is read.
    if (!read(20) || !is_readable(helper_.channel(), 0))
      note_silence(timeout_seconds_, fmt::format("was silent for {:g} s", timeout_seconds_));
    // A signal to the whole job soon comes here too. One to a single rank must end the job, or all would wait for it.
    if (first_goodbye_ && first_goodbye_->second.seconds() > 1.5 * roll_call_seconds) {
      if (rank_ == 0)
        lost_.push_back({first_goodbye_->first, hosts_.at(first_goodbye_->first),
                         "was ended by a signal, or by an error that it has printed", true});
      kill(getpid(), SIGTERM);
      return;
    }
    if (helper_gone_ || !lost_.empty()) {
      kill(getpid(), SIGTERM);
      return;
    }
    if (since_beat.seconds() < timeout_seconds_ / 6) continue;
    since_beat = {};
    if (rank_ != 0) send(0, {.topic = last_seen_.empty() ? Topic::beat : Topic::roll_call});
  }
  if (ending()) call_roll();
}

/// A launcher that sees a rank die sends TERM to the others, and does not tell them why.
void Mesh::call_roll() {
  const os::Stopwatch clock;
  if (rank_ != 0) send(0, {.topic = Topic::goodbye});
  const auto listen_until = [&](double seconds) {
    while (clock.seconds() < seconds && !helper_gone_) read(10);
  };
  // Sending to a dead rank can stall MPI, so those that leave by themselves are read first.
  listen_until(roll_call_seconds / 2);
  if (rank_ == 0) send(deputy_, {.topic = Topic::goodbye});
  for (const auto& [other, last_seen] : last_seen_) send(other, {.topic = Topic::roll_call});
  listen_until(roll_call_seconds);
  if (!helper_gone_) note_silence(clock.seconds(), "had died or hung when the launcher ended the job");
}

std::vector<LostRank> Mesh::lost() {
  if (listener_.joinable()) listener_.join();
  return lost_;
}

void Mesh::leave(const std::string& order, double seconds) {
  listener_ = {};
  helper_.channel().send(order);
  const os::Stopwatch clock;
  while (!helper_gone_ && clock.seconds() < seconds)
    helper_gone_ = is_readable(helper_.channel(), 20) && !helper_.channel().receive();
  os::Child::stop({&helper_}, std::chrono::milliseconds(100), {0, SIGKILL});
}

void Mesh::finish() { leave("finish", timeout_seconds_); }

void Mesh::abort(int status) { leave(fmt::format("abort {}", status), 2); }

}  // namespace gpuvet::cluster
