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

Unknown Unknown::parse(std::string_view text) {
  const auto colon = std::min(text.find(": "), text.size());
  const auto is_named = [&](std::string_view name) {
    return std::ranges::equal(name, text.substr(0, colon),
                              [](char own, char given) { return given == (own == '_' ? ' ' : own); });
  };
  const auto& names = names_of<Absence>();
  const auto kind = std::ranges::find_if(names, is_named);
  if (kind == names.end()) return {Absence::not_read, std::string(text)};
  return {static_cast<Absence>(kind - names.begin()), std::string(text.substr(std::min(colon + 2, text.size())))};
}

}  // namespace gpuvet
