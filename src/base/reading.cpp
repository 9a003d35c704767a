#include "base/reading.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuvet {

std::vector<std::string_view> split_names(std::string_view list) {
  std::vector<std::string_view> names;
  while (!list.empty()) {
    const auto end = std::min(list.find(','), list.size());
    names.push_back(trim(list.substr(0, end)));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return names;
}

std::string Unknown::text() const { return spaced(name_of(kind)) + (detail.empty() ? "" : ": " + detail); }

Unknown Unknown::parse(const std::string& text) {
  const auto& names = names_of<Absence>();
  for (std::size_t index = 0; index < names.size(); ++index) {
    const auto prefix = spaced(names[index]);
    if (text == prefix) return {static_cast<Absence>(index), ""};
    if (text.starts_with(prefix + ": ")) return {static_cast<Absence>(index), text.substr(prefix.size() + 2)};
  }
  return {Absence::not_read, text};
}

}  // namespace gpuvet
