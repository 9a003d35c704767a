// Converts any model type to a JSON tree. It is slow to compile, so few files include it.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/reading.hpp"
#include "base/text.hpp"

namespace gpuvet {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8, as firmware strings may hold, become U+FFFD.
inline std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template <class T>
Json encode(const T& value) {
  Json json;
  if constexpr (Record<T>) {
    for_each_field(value, [&]<class Member>(std::string_view name, const Member& member) {
      if constexpr (is_a<Member, std::optional>) {
        if (member) json[std::string(name)] = encode(*member);
      } else {
        json[std::string(name)] = encode(member);
      }
      if constexpr (is_a<Member, Reading>) {
        if (!member.known()) json[std::string(name) + "_reason"] = member.why().text();
      }
    });
  } else if constexpr (NamedEnum<T>) {
    json = name_of(value);
  } else if constexpr (is_a<T, Reading>) {
    if (value.known()) json = encode(*value);
  } else if constexpr (is_a<T, std::vector>) {
    json = Json::array();
    for (const auto& item : value) json.push_back(encode(item));
  } else if constexpr (is_a<T, std::map>) {
    json = Json::object();
    for (const auto& [key, item] : value) json[key] = encode(item);
  } else if constexpr (is_a<T, std::variant>) {
    json = std::visit([](const auto& item) { return Json(item); }, value);
  } else {
    json = value;
  }
  return json;
}

}  // namespace gpuvet
