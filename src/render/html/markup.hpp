// HTML in which text is escaped unless it is already markup.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace gpuvet::render {

struct Markup {
  std::string source;

  Markup& operator+=(const Markup& more) {
    source += more.source;
    return *this;
  }
};

std::string escaped(std::string_view text);

template <class T>
auto as_markup(const T& value) {
  if constexpr (std::is_same_v<T, Markup>) {
    return value.source;
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return escaped(value);
  }
}

/// Fills a literal pattern as fmt::format does.
template <std::size_t Length, class... Values>
Markup html(const char (&pattern)[Length], const Values&... values) {
  return {fmt::format(fmt::runtime(pattern), as_markup(values)...)};
}

/// A whole page that needs nothing else.
std::string html_page(std::string_view title, const Markup& body);

}  // namespace gpuvet::render
