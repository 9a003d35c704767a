#include "worker/load_monitor.hpp"

#include <condition_variable>
#include <utility>

#include "checks/harness/optional_library.hpp"

namespace gpuvet::worker {

LoadMonitor::LoadMonitor(std::function<void(const std::string&)> report) : report_(std::move(report)) {
  checks::load_listener() = [this](const std::string& library) {
    const std::scoped_lock lock(mutex_);
    library_ = library;
    report_(library_);
    if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { beat_while_reading(stop); });
  };
}

LoadMonitor::~LoadMonitor() { checks::load_listener() = nullptr; }

void LoadMonitor::beat_while_reading(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds interval{250};
  // Ten minutes of them, so that a host that is swapping cannot hide a stuck GPU for ever.
  int beats_left = 2400;
  std::unique_lock lock(mutex_);
  std::condition_variable_any pause;
  for (auto pages = checks::reads_from_disk(); beats_left > 0 && !stop.stop_requested();) {
    pause.wait_for(lock, stop, interval, [] { return false; });
    const auto before = std::exchange(pages, checks::reads_from_disk());
    if (pages == before) continue;
    report_(library_);
    --beats_left;
  }
}

}  // namespace gpuvet::worker
