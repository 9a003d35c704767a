#include "inventory/host/mounts.hpp"
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <algorithm>
#include <array>
#include <set>
#include "base/text.hpp"

namespace gpuvet::inventory {

namespace {

constexpr std::array local_types{"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "overlay"};

void read_space(const Path& root, const Mount& mount, FileSystem& system) {
  system.total_bytes = system.free_bytes = Unknown{Absence::not_supported, "it is not mounted for writing here"};
  const auto path = root / Path(mount.point).relative_path();
  struct stat file{};
  struct statvfs space{};
  if (contains(mount.own_options, "ro") || stat(path.c_str(), &file) != 0 || statvfs(path.c_str(), &space) != 0) return;
  // Under --sysroot the folder may be a copy, on another disk.
  if (root != "/" && fmt::format("{}:{}", major(file.st_dev), minor(file.st_dev)) != mount.numbers) return;
  system.total_bytes = static_cast<std::int64_t>(space.f_blocks * space.f_frsize);
  system.free_bytes = static_cast<std::int64_t>(space.f_bavail * space.f_frsize);
}

}  // namespace

Reading<std::vector<Mount>> read_mounts(const Path& root) {
  return read_text(root / "proc/self/mountinfo").map(os::parse_mount_table);
}

std::string block_device(const Path& root, const std::string& numbers) {
  return resolved(root / "sys/dev/block" / numbers).filename();
}

Reading<std::vector<FileSystem>> read_file_systems(const Path& root) {
  return read_mounts(root).map([&](std::vector<Mount> mounts) {
    // Of several mounts of one file system, one that can be written says most.
    std::ranges::stable_sort(mounts, {}, [](const Mount& mount) {
      return std::pair(contains(mount.own_options, "ro"), mount.point.size());
    });
    std::vector<FileSystem> systems;
    std::set<std::string> seen;
    for (const auto& mount : mounts) {
      const bool is_another_containers = mount.type == "overlay" && mount.point != "/";
      if (std::ranges::count(local_types, mount.type) == 0 || is_another_containers ||
          !seen.insert(mount.numbers).second)
        continue;
      auto& system = systems.emplace_back(FileSystem{mount.point, mount.type, block_device(root, mount.numbers)});
      if (system.device.empty()) system.device = Path(mount.source).filename();
      system.stopped = contains(mount.options, "emergency_ro") || contains(mount.options, "shutdown");
      system.read_only = system.stopped || contains(mount.options, "ro");
      system.errors = read_counter(root / "sys/fs/ext4" / system.device / "errors_count");
      read_space(root, mount, system);
    }
    return systems;
  });
}

}  // namespace gpuvet::inventory
