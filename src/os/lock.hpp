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

}  // namespace gpuvet::os
