// Reads the state of the NVMe drives from sysfs.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/host.hpp"
#include "os/background.hpp"

namespace gpuvet::inventory {

/// Reads the NVMe drives side by side. Their temperature is a command to the drive, and hangs on one that is dying.
class DriveReader {
 public:
  explicit DriveReader(const Path& root);
  std::vector<Drive> get(os::Deadline deadline) const;

 private:
  std::vector<os::Background<Drive>> drives_;
};

}  // namespace gpuvet::inventory
