// Lets a plain struct list its members once, so that JSON and the inventory listing follow from the struct.
#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>
#include <vector>

// A list that leaves a member out does not compile: a structured binding needs a name for each.
#define GPUVET_FIELDS(...)                                                               \
  void list_every_member() const { [[maybe_unused]] const auto& [__VA_ARGS__] = *this; } \
  GPUVET_STORED_FIELDS(__VA_ARGS__)

// For a struct whose members in the first list, which stands in brackets, are not stored.
#define GPUVET_FIELDS_BUT(unstored, ...)                                                                       \
  void list_every_member() const { [[maybe_unused]] const auto& [GPUVET_BARE unstored, __VA_ARGS__] = *this; } \
  GPUVET_STORED_FIELDS(__VA_ARGS__)

#define GPUVET_BARE(...) __VA_ARGS__
#define GPUVET_STORED_FIELDS(...)                               \
  static constexpr std::string_view field_names = #__VA_ARGS__; \
  auto fields() { return std::tie(__VA_ARGS__); }               \
  auto fields() const { return std::tie(__VA_ARGS__); }

// Declares an enum whose enumerators are stored and printed under their own names.
#define GPUVET_ENUM(Name, ...)     \
  enum class Name { __VA_ARGS__ }; \
  constexpr std::string_view enumerator_names(Name) { return #__VA_ARGS__; }

namespace gpuvet {

template <class T>
concept Record = requires { T::field_names; };

template <class T>
concept NamedEnum = requires(T value) { enumerator_names(value); };

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_a<Template<Args...>, Template> = true;

/// Splits what the macros above stringified.
std::vector<std::string_view> split_names(std::string_view list);

template <NamedEnum E>
const std::vector<std::string_view>& names_of() {
  static const auto names = split_names(enumerator_names(E{}));
  return names;
}

template <NamedEnum E>
std::string_view name_of(E value) {
  return names_of<E>().at(static_cast<std::size_t>(value));
}

/// A record whose members are stored as members of the record that holds it.
template <class T>
concept Flattened = Record<T> && T::flattened;

/// Calls visit(name, member) for each member, in order.
template <class T, class Visit>
void for_each_field(T& record, Visit&& visit) {
  static const auto names = split_names(T::field_names);
  std::size_t index = 0;
  const auto visit_member = [&]<class Member>(Member& member) {
    if constexpr (Flattened<Member>) {
      for_each_field(member, visit);
    } else {
      visit(names[index], member);
    }
    ++index;
  };
  std::apply([&](auto&... member) { (visit_member(member), ...); }, record.fields());
}

}  // namespace gpuvet
