#include "doctor/loader_cache.hpp"

#include <algorithm>
#include <cstdint>

#include "toolkits/binary/bytes.hpp"

namespace gpuvet::doctor {

std::vector<std::pair<std::string, std::string>> parse_loader_cache(std::string_view file) {
  using toolkits::number_at;
  constexpr std::size_t header_bytes = 48;
  constexpr std::size_t entry_bytes = 24;
  // Before glibc 2.32 a table in an older format comes first. Offsets count from the newer one's start.
  file.remove_prefix(std::min(file.size(), file.find("glibc-ld.so.cache1.1")));
  const auto text_at = [&](std::size_t place) {
    const auto rest = file.substr(std::min<std::size_t>(file.size(), number_at<std::uint32_t>(file, place)), 4096);
    return std::string(rest.substr(0, rest.find('\0')));
  };
  std::vector<std::pair<std::string, std::string>> entries;
  const auto end = std::min(file.size(), header_bytes + entry_bytes * number_at<std::uint32_t>(file, 20));
  for (auto entry = header_bytes; entry + entry_bytes <= end; entry += entry_bytes)
    entries.emplace_back(text_at(entry + 4), text_at(entry + 8));
  return entries;
}

}  // namespace gpuvet::doctor
