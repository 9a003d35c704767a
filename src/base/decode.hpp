// Reads any model type from JSON text. base/codec.hpp writes it.
#pragma once

#include <rapidjson/document.h>
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <variant>
#include "base/reading.hpp"
#include "base/text.hpp"

namespace gpuvet {

using JsonValue = rapidjson::Value;

constexpr int max_json_depth = 32;

/// Throws InputError for what is not JSON, or nests too deep.
rapidjson::Document parse_tree(std::string_view text);

/// Null where there is none, or `object` is no object.
const JsonValue* member_of(const JsonValue& object, std::string_view name);

/// Empty where it is no text.
inline std::string_view text_in(const JsonValue* json) {
  return json != nullptr && json->IsString() ? std::string_view(json->GetString(), json->GetStringLength()) : "";
}

inline const JsonValue* member_of(const JsonValue* object, std::string_view name) {
  return object == nullptr ? nullptr : member_of(*object, name);
}

/// None where it is no list.
inline std::span<const JsonValue> items_of(const JsonValue* json) {
  return json != nullptr && json->IsArray() ? std::span(json->Begin(), json->Size()) : std::span<const JsonValue>();
}

/// Text as it is, and a number as text.
inline std::string word_in(const JsonValue* json) {
  return json != nullptr && json->IsNumber() ? std::to_string(json->GetDouble()) : std::string(text_in(json));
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

/// Finds each member of an object once. In the order in which they were written, that takes no search.
class MemberFinder {
 public:
  explicit MemberFinder(const JsonValue& object) : next_(object.MemberBegin()), end_(object.MemberEnd()) {}

  const JsonValue* take(std::string_view name, std::string_view suffix = {}) {
    for (auto member = next_; member != end_; ++member) {
      const auto key = text_in(&member->name);
      if (key.size() != name.size() + suffix.size() || !key.starts_with(name) || !key.ends_with(suffix)) continue;
      if (member == next_) ++next_;
      return &member->value;
    }
    return nullptr;
  }

 private:
  JsonValue::ConstMemberIterator next_, end_;
};

template <class T>
void decode(const JsonValue& json, T& value, const JsonPath& path);

template <Record T>
void decode_record(const JsonValue& json, T& record, const JsonPath& path) {
  path.expect(json.IsObject(), "an object");
  MemberFinder members(json);
  for_each_field(record, [&]<class Member>(std::string_view name, Member& member) {
    if (const auto* found = members.take(name)) decode(*found, member, {&path, name});
    if constexpr (is_a<Member, Reading>) {
      if (member.known()) return;
      if (const auto reason = text_in(members.take(name, "_reason")); !reason.empty()) member = Unknown::parse(reason);
    }
  });
}

template <class T>
void decode_scalar(const JsonValue& json, T& value, const JsonPath& path) {
  if constexpr (std::is_same_v<T, std::string>) {
    path.expect(json.IsString(), "text");
    value = text_in(&json);
  } else if constexpr (std::is_same_v<T, bool>) {
    path.expect(json.IsBool(), "true or false");
    value = json.GetBool();
  } else if constexpr (std::is_integral_v<T>) {
    // Half the range leaves room for the sums that rules make. Other programs may write 16 as 16.0.
    constexpr double limit = static_cast<double>(std::numeric_limits<T>::max()) / 2;
    const double number = json.IsNumber() ? json.GetDouble() : 0.5;
    path.expect(number == std::floor(number) && std::abs(number) < limit, "a whole number of a sensible size");
    value = static_cast<T>(json.IsInt64() ? json.GetInt64() : static_cast<std::int64_t>(number));
  } else {
    path.expect(json.IsNumber(), "a number");
    value = json.GetDouble();
  }
}

template <class T>
void decode(const JsonValue& json, T& value, const JsonPath& path) {
  if constexpr (Record<T>) {
    decode_record(json, value, path);
  } else if constexpr (NamedEnum<T>) {
    const auto& names = names_of<T>();
    const auto found = std::ranges::find(names, lower(text_in(&json)));
    if (found == names.end()) path.expect(false, "one of " + std::string(enumerator_names(T{})));
    value = static_cast<T>(found - names.begin());
  } else if constexpr (is_a<T, Reading> || is_a<T, std::optional>) {
    if (json.IsNull()) return;
    std::decay_t<decltype(*value)> inner{};
    decode(json, inner, path);
    value = std::move(inner);
  } else if constexpr (is_a<T, std::vector>) {
    path.expect(json.IsArray(), "a list");
    value.resize(json.Size());
    for (unsigned index = 0; index < json.Size(); ++index) decode(json[index], value[index], {&path, {}, index});
  } else if constexpr (is_a<T, std::map>) {
    path.expect(json.IsObject(), "an object");
    for (const auto& item : json.GetObject())
      decode(item.value, value[std::string(text_in(&item.name))], {&path, text_in(&item.name)});
  } else if constexpr (is_a<T, std::variant>) {
    path.expect(json.IsNumber() || json.IsString(), "a number or text");
    if (json.IsString()) value = std::string(text_in(&json));
    if (json.IsNumber()) value = json.IsInt64() ? T(json.GetInt64()) : T(json.GetDouble());
  } else {
    decode_scalar(json, value, path);
  }
}

template <class T>
T decoded(const JsonValue& json) {
  T value;
  decode(json, value, {});
  return value;
}

}  // namespace gpuvet
