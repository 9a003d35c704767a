#include "watch/ras_poller.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/text.hpp"
#include "formats/job/ras.hpp"
#include "verdict/rules/job/ras.hpp"

namespace gpuvet::watch {
namespace {

// Each query reaches every process of the job, and its answer grows with the job. So a larger job is asked less often.
constexpr double answer_bytes_per_second = 100'000, longest_query_pause_seconds = 60;
// Many jobs do not use NCCL, and others start it late.
constexpr double longest_search_pause_seconds = 8;
constexpr std::size_t most_late_ranks = 16;

std::vector<std::string> addresses_of_this_host() {
  std::vector<std::string> addresses{"127.0.0.1", "::1"};
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return addresses;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const sockaddr* address = entry->ifa_addr;
    if (address == nullptr) continue;
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (address->sa_family == AF_INET)
      inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, text.data(), text.size());
    if (address->sa_family == AF_INET6)
      inet_ntop(AF_INET6, &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr, text.data(), text.size());
    if (text.front() != '\0') addresses.emplace_back(text.data());
  }
  freeifaddrs(list);
  return addresses;
}

std::int64_t launched_by(const RasRank& rank) {
  std::int64_t sum = 0;
  for (const auto& [operation, count] : rank.launched) sum += count;
  return sum;
}

Reading<RasAnswer> query_ras(const RasListener& listener) {
  const auto text = ask_ras(listener);
  if (!text.known()) return text.why();
  try {
    return digest_ras(*text, addresses_of_this_host());
  } catch (const InputError& error) {
    return Unknown{Absence::error, error.what()};
  }
}

}  // namespace

RasAnswer digest_ras(const std::string& text, const std::vector<std::string>& own_addresses) {
  const auto status = formats::parse_ras_status(text);
  RasAnswer answer{.job_size = status.job_size, .bytes = text.size()};
  for (const auto& communicator : status.communicators) {
    std::int64_t most = 0;
    for (const auto& rank : communicator.ranks) {
      most = std::max(most, launched_by(rank));
      // Only the text form leaves out processes.
      if (rank.pid == 0) answer.sample.partial = true;
      if (rank.pid == 0 || !contains(own_addresses, rank.host)) continue;
      auto& global_rank = answer.local_ranks[rank.pid];
      if (!global_rank && std::ssize(communicator.ranks) == status.job_size) global_rank = rank.rank;
    }
    answer.sample.launched = answer.sample.launched.value_or(0) + most;
  }
  for (const auto& suspect : verdict::ras_suspects(status)) {
    if (answer.sample.late.size() == most_late_ranks) break;
    LateRank late{.rank = suspect.global_rank,
                  .pid = suspect.process.pid,
                  .unresponsive = suspect.reason == verdict::RasSuspect::Reason::unresponsive,
                  .diverged = suspect.reason == verdict::RasSuspect::Reason::diverged,
                  .observation = suspect.observation};
    if (!suspect.process.host.empty() && !contains(own_addresses, suspect.process.host))
      late.host = suspect.process.host;
    answer.sample.late.push_back(std::move(late));
  }
  return answer;
}

std::optional<Reading<RasAnswer>> RasPoller::poll(const std::vector<std::int64_t>& pids) {
  auto answer = take_answer(pids);
  if (!query_.valid() && since_query_.seconds() >= pause_seconds_) start_query(pids);
  return answer;
}

std::optional<Reading<RasAnswer>> RasPoller::take_answer(const std::vector<std::int64_t>& pids) {
  if (!query_.valid() || query_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return std::nullopt;
  auto answer = query_.get();
  if (!answer.known()) return answer;
  pause_seconds_ = std::min(longest_query_pause_seconds, static_cast<double>(answer->bytes) / answer_bytes_per_second);
  // Two jobs of one user share the default port, and either may answer. The text form names too few processes to tell.
  const auto is_ours = [&](std::int64_t pid) { return answer->local_ranks.contains(pid); };
  const bool names_processes = !answer->local_ranks.empty();
  if (names_processes && std::ranges::none_of(pids, is_ours)) return std::nullopt;
  return answer;
}

void RasPoller::start_query(const std::vector<std::int64_t>& pids) {
  since_query_ = {};
  if (!listener_ || !listener_->is_still_owned()) {
    listener_.reset();
    auto sockets = sockets_of(root_, pids.at(searches_++ % pids.size()));
    if (sockets != searched_) listener_ = find_ras_listener(root_, sockets, port_);
    searched_ = std::move(sockets);
    pause_seconds_ = 0;
    if (!listener_) {
      pause_seconds_ = std::min(longest_search_pause_seconds, static_cast<double>(searches_));
      return;
    }
  }
  // Unlike the future of std::async, this one does not wait for its thread when it is destroyed.
  std::packaged_task<Reading<RasAnswer>()> query([listener = *listener_] { return query_ras(listener); });
  query_ = query.get_future();
  std::thread(std::move(query)).detach();
}

}  // namespace gpuvet::watch
