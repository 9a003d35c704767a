// Converts any model type to and from a JSON tree. It is slow to compile, so few files include it.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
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

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_a<Template<Args...>, Template> = true;

constexpr int max_json_depth = 32;

/// Throws InputError for what is not JSON, or nests too deep.
Json parse_tree(std::string_view text);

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

/// A place in a document. Its text is built only for an error.
struct JsonPath {
  const JsonPath* parent = nullptr;
  std::string_view key;
  std::size_t index = 0;

  std::string text() const {
    if (parent == nullptr) return "";
    const auto above = parent->text();
    if (key.empty()) return above + "[" + std::to_string(index) + "]";
    return above + (above.empty() ? "" : ".") + std::string(key);
  }
  void expect(bool holds, std::string_view what) const {
    if (!holds) throw InputError(text() + " must be " + std::string(what));
  }
};

template <class T>
void decode(const Json& json, T& value, const JsonPath& path);

template <Record T>
void decode_record(const Json& json, T& record, const JsonPath& path) {
  path.expect(json.is_object(), "an object");
  for_each_field(record, [&]<class Member>(std::string_view name, Member& member) {
    if (const auto found = json.find(name); found != json.end()) decode(*found, member, {&path, name});
    if constexpr (is_a<Member, Reading>) {
      if (member.known()) return;
      const auto reason = json.find(std::string(name) + "_reason");
      if (reason != json.end() && reason->is_string()) member = Unknown::parse(reason->template get<std::string>());
    }
  });
}

template <class T>
void decode_scalar(const Json& json, T& value, const JsonPath& path) {
  if constexpr (std::is_same_v<T, std::string>) {
    path.expect(json.is_string(), "text");
  } else if constexpr (std::is_same_v<T, bool>) {
    path.expect(json.is_boolean(), "true or false");
  } else if constexpr (std::is_integral_v<T>) {
    // Half the range leaves room for the sums that rules make. Other programs may write 16 as 16.0.
    constexpr double limit = static_cast<double>(std::numeric_limits<T>::max()) / 2;
    const double number = json.is_number() ? json.get<double>() : 0.5;
    path.expect(number == std::floor(number) && std::abs(number) < limit, "a whole number of a sensible size");
  } else {
    path.expect(json.is_number(), "a number");
  }
  value = json.get<T>();
}

template <class T>
void decode(const Json& json, T& value, const JsonPath& path) {
  if constexpr (Record<T>) {
    decode_record(json, value, path);
  } else if constexpr (NamedEnum<T>) {
    const auto& names = names_of<T>();
    const auto found = std::ranges::find(names, json.is_string() ? lower(json.get<std::string>()) : "");
    if (found == names.end()) path.expect(false, "one of " + std::string(enumerator_names(T{})));
    value = static_cast<T>(found - names.begin());
  } else if constexpr (is_a<T, Reading> || is_a<T, std::optional>) {
    if (json.is_null()) return;
    std::decay_t<decltype(*value)> inner{};
    decode(json, inner, path);
    value = std::move(inner);
  } else if constexpr (is_a<T, std::vector>) {
    path.expect(json.is_array(), "a list");
    value.resize(json.size());
    for (std::size_t index = 0; index < value.size(); ++index) decode(json[index], value[index], {&path, {}, index});
  } else if constexpr (is_a<T, std::map>) {
    path.expect(json.is_object(), "an object");
    for (const auto& item : json.items()) decode(item.value(), value[item.key()], {&path, item.key()});
  } else if constexpr (is_a<T, std::variant>) {
    path.expect(json.is_number() || json.is_string(), "a number or text");
    if (json.is_string()) value = json.get<std::string>();
    if (json.is_number_integer()) value = json.get<std::int64_t>();
    if (json.is_number_float()) value = json.get<double>();
  } else {
    decode_scalar(json, value, path);
  }
}

template <class T>
T decoded(const Json& json) {
  T value;
  decode(json, value, {});
  return value;
}

}  // namespace gpuvet
