// Keeps a slow disk from being taken for a stuck GPU. cuBLASLt and NCCL have hundreds of megabytes, which a cloud
// volume made from a snapshot or a cold NFS cache delivers at a few megabytes a second, and they are paged in as they
// are used.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace gpuvet::worker {

/// Reports each library as its loading starts and ends. From the first one on, it also sends a heartbeat for as long as
/// the process goes on reading pages from disk. A process has one.
class LoadMonitor {
 public:
  /// `report` gets the library that is being loaded, or an empty text. It is called from several threads.
  explicit LoadMonitor(std::function<void(const std::string&)> report);
  LoadMonitor(const LoadMonitor&) = delete;
  LoadMonitor& operator=(const LoadMonitor&) = delete;
  ~LoadMonitor();

 private:
  void beat_while_reading(const std::stop_token& stop);

  std::function<void(const std::string&)> report_;
  std::mutex mutex_;
  std::string library_;
  std::jthread thread_;
};

}  // namespace gpuvet::worker
