#include "formats/tar.hpp"
#include <fmt/format.h>
#include <cstdlib>
#include <numeric>

namespace gpuvet::formats {

namespace {

constexpr std::size_t block = 512, size_field = 124, checksum_field = 148, magic_field = 257;

std::size_t in_whole_blocks(std::size_t bytes) { return (bytes + block - 1) / block * block; }

}  // namespace

std::string tar_of(const std::map<std::string, std::string>& files, const std::string& folder) {
  std::string archive;
  for (const auto& [name, content] : files) {
    std::string header(block, '\0');
    const auto put = [&](std::size_t field, const std::string& text) { header.replace(field, text.size(), text); };
    put(0, fmt::format("{}/{}", folder, name).substr(0, 99));
    put(100, "0000644");
    for (const std::size_t field : {108, 116, 136}) put(field, "0000000");
    put(size_field, fmt::format("{:011o}", content.size()));
    put(checksum_field, "        0");
    put(magic_field, std::string("ustar") + '\0' + "00");
    put(checksum_field,
        fmt::format("{:06o}", std::accumulate(header.begin(), header.end(), 0U,
                                              [](unsigned sum, unsigned char byte) { return sum + byte; })) +
            '\0');
    archive += header + content;
    archive.resize(in_whole_blocks(archive.size()));
  }
  return archive.append(2 * block, '\0');
}

bool is_tar(std::string_view start) { return start.size() >= block && start.substr(magic_field).starts_with("ustar"); }

std::optional<std::string_view> file_in_tar(std::string_view archive, std::string_view name) {
  while (is_tar(archive)) {
    const auto path = archive.substr(0, std::min<std::size_t>(100, archive.find('\0')));
    const std::size_t size = std::strtoull(std::string(archive.substr(size_field, 11)).c_str(), nullptr, 8);
    archive.remove_prefix(block);
    if (path.substr(path.rfind('/') + 1) == name) return archive.substr(0, size);
    archive.remove_prefix(std::min(archive.size(), in_whole_blocks(size)));
  }
  return std::nullopt;
}

}  // namespace gpuvet::formats
