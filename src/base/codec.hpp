// Writes any model type as JSON: dump(encode(report), 2). base/decode.hpp reads it back.
#pragma once

#include <rapidjson/document.h>

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/reading.hpp"
#include "base/text.hpp"

namespace gpuvet {

/// A JSON value that owns its memory. It can be moved, but not copied.
using Json = rapidjson::GenericValue<rapidjson::UTF8<>, rapidjson::CrtAllocator>;

/// For RapidJSON's own calls. It has no state, so threads may share it.
rapidjson::CrtAllocator& json_allocator();

/// Replaces the object's member of this name, or adds it at the end.
void set_member(Json& object, std::string_view name, Json value);
/// Adds a member whose name is known to be new, without a search.
void append_member(Json& object, std::string_view name, Json value);
void append_item(Json& array, Json value);
Json object_with(std::string_view name, Json value);
Json json_string(std::string_view text);

/// With a negative `indent`, the text is one line. Bytes that are not UTF-8, as firmware strings may hold, become
/// U+FFFD. Every control character is escaped, so the text is safe to show in a terminal. NaN and infinity become null.
std::string dump(const Json& json, int indent);

template <class T>
Json encode(const T& value);

/// An empty optional is left out. A Reading with no value is null, and is followed by the member NAME_reason.
template <class Member>
void encode_member(Json& object, std::string_view name, const Member& member) {
  if constexpr (is_a<Member, std::optional>) {
    if (member) append_member(object, name, encode(*member));
  } else {
    append_member(object, name, encode(member));
  }
  if constexpr (is_a<Member, Reading>) {
    if (!member.known()) append_member(object, std::string(name) + "_reason", json_string(member.why().text()));
  }
}

template <class T>
Json encode(const T& value) {
  if constexpr (Record<T>) {
    Json object(rapidjson::kObjectType);
    for_each_field(value, [&](std::string_view name, const auto& member) { encode_member(object, name, member); });
    return object;
  } else if constexpr (NamedEnum<T>) {
    return json_string(name_of(value));
  } else if constexpr (is_a<T, Reading>) {
    return value.known() ? encode(*value) : Json();
  } else if constexpr (is_a<T, std::vector>) {
    Json array(rapidjson::kArrayType);
    for (const auto& item : value) append_item(array, encode(item));
    return array;
  } else if constexpr (is_a<T, std::map>) {
    Json object(rapidjson::kObjectType);
    for (const auto& [key, item] : value) append_member(object, key, encode(item));
    return object;
  } else if constexpr (is_a<T, std::variant>) {
    return std::visit([](const auto& item) { return encode(item); }, value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return Json(value);
  } else {
    return json_string(value);
  }
}

}  // namespace gpuvet
