// Finds the files that a job could change by writing in a folder.
#pragma once

#include <filesystem>
#include <set>
#include <vector>

namespace gpuvet::replay {

struct Reach {
  /// The folder, the folders that its symbolic links lead to, the mounts inside them, and the other paths under which
  /// any of these is mounted. A folder comes before the mounts inside it.
  std::set<std::filesystem::path> places;
  /// Some of the subfolders that have another owner or group than this process, the shallowest first.
  std::vector<std::filesystem::path> shared_folders;
};

/// `folder` is a canonical path. Throws InputError if it leads to too many files.
Reach reach_of(const std::filesystem::path& folder);

/// Whether `path` is `folder`, or is inside it. Both are canonical.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace gpuvet::replay
