// The one way to build HTML, SVG and XML. Text is escaped unless it is already markup.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace gpuvet::render {

/// Only literals become markup as they are, so no text of a user or a machine can.
class Markup {
 public:
  Markup() = default;

  /// For a style sheet or a script.
  template <const std::string_view& Literal>
  static Markup verbatim() {
    return Markup(std::string(Literal));
  }

  const std::string& source() const { return source_; }
  bool empty() const { return source_.empty(); }

  Markup& operator+=(const Markup& more) {
    source_ += more.source_;
    return *this;
  }

  template <std::size_t Length, class... Values>
  friend Markup html(const char (&pattern)[Length], const Values&... values);

 private:
  explicit Markup(std::string source) : source_(std::move(source)) {}

  static std::string escaped(std::string_view text);

  template <class T>
  static auto safe(const T& value) {
    if constexpr (std::is_same_v<T, Markup>) {
      return value.source_;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return value;
    } else {
      return escaped(value);
    }
  }

  std::string source_;
};

/// Fills a literal pattern as fmt::format does.
template <std::size_t Length, class... Values>
Markup html(const char (&pattern)[Length], const Values&... values) {
  return Markup(fmt::format(fmt::runtime(pattern), Markup::safe(values)...));
}

/// A whole page that needs nothing else.
std::string html_page(std::string_view title, const Markup& body);

}  // namespace gpuvet::render
