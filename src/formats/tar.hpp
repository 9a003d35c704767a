// The plain files of a POSIX tar archive.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace gpuvet::formats {

/// Names have up to 99 bytes. The files have no owner and no time.
std::string tar_of(const std::map<std::string, std::string>& files, const std::string& folder);

bool is_tar(std::string_view start);

/// The first file of this name, in any folder.
std::optional<std::string_view> file_in_tar(std::string_view archive, std::string_view name);

}  // namespace gpuvet::formats
