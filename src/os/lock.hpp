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
  bool take(const std::string& name, const std::string& device_file) {
    return hold(lock_name("gpuvet/" + name)) && (device_file.empty() || hold(lock_file(device_file)));
  }

 private:
  bool hold(std::optional<Descriptor> taken) {
    if (taken) held_.push_back(std::move(*taken));
    return taken.has_value();
  }

  std::vector<Descriptor> held_;
};

}  // namespace gpuvet::os
