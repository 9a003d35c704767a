#include "formats/evidence/log_collector.hpp"

namespace gpuvet::formats {
namespace {

/// Past this many, lines join the last log of their kind, whichever command printed them.
constexpr std::size_t max_separate_logs = 256;

}  // namespace

SavedLog& LogCollector::log_for(const LogPrefix& prefix, bool continuation) {
  const auto clock = SavedLog::clock_of(prefix);
  if (clock == SavedLog::Clock::none && continuation && last_ != nullptr) return *last_;
  auto& log = open_[clock];
  // Two excerpts may be of different boots, and the later time of one must not age the other.
  if (log == nullptr || (log->is_out_of_order(prefix) && logs.size() < max_separate_logs))
    log = &logs.emplace_back(clock, of_an_earlier_boot_);
  log->advance(prefix);
  last_ = log;
  return *log;
}

void LogCollector::extend_to(const LogPrefix& prefix) {
  if (const auto log = open_.find(SavedLog::clock_of(prefix)); log != open_.end() && prefix.date)
    log->second->advance(prefix);
}

void LogCollector::start_new_logs(bool of_an_earlier_boot) {
  if (logs.size() >= max_separate_logs && of_an_earlier_boot == of_an_earlier_boot_) return;
  open_.clear();
  last_ = nullptr;
  of_an_earlier_boot_ = of_an_earlier_boot;
}

void LogCollector::mark_reboot() {
  if (last_ != nullptr) last_->mark_reboot();
}

}  // namespace gpuvet::formats
