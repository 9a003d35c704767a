// Locks between processes that the kernel releases when their holder dies, and that leave no file behind.
#pragma once

#include <optional>
#include <string>

#include "os/files.hpp"

namespace gpuvet::os {

// Both are empty only where someone else holds the lock. Where the system cannot lock at all, they succeed.

/// Holds between all users of one network namespace. It is an abstract socket that is bound and never listens.
std::optional<Descriptor> lock_name(const std::string& name);

/// Holds between all who see the same file, in any container. The file is not changed.
std::optional<Descriptor> lock_file(const std::filesystem::path& path);

/// The name keeps out other runs on this host. The device file, where there is one, keeps out those in other
/// containers.
class DeviceLocks {
 public:
  /// Takes both or neither.
  bool take(const std::string& name, const std::string& device_file) {
    auto by_name = lock_name("gpuvet/" + name);
    auto by_file = by_name && !device_file.empty() ? lock_file(device_file) : std::nullopt;
    if (!by_name || (!by_file && !device_file.empty())) return false;
    held_.push_back(std::move(*by_name));
    if (by_file) held_.push_back(std::move(*by_file));
    return true;
  }

 private:
  std::vector<Descriptor> held_;
};

}  // namespace gpuvet::os
