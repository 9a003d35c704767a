#include "transpose/cases.hpp"

#include <axisflip.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"

namespace gpuvet::transpose {
namespace {

class Numbers {
 public:
  explicit Numbers(std::string_view text) : rest_(text) {}

  int line() const { return line_; }

  /// Moves on to the next word. False at the end.
  bool more() {
    for (; !rest_.empty() && contains(blanks, rest_.substr(0, 1)); rest_.remove_prefix(1)) {
      if (rest_.front() == '\n' || (rest_.front() == '\r' && !rest_.starts_with("\r\n"))) ++line_;
    }
    return !rest_.empty();
  }

  std::int64_t next(int case_line) {
    if (!more()) throw InputError(fmt::format("line {}: the file ends inside this case", case_line));
    const auto word = rest_.substr(0, rest_.find_first_of(blanks));
    rest_.remove_prefix(word.size());
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error == std::errc() && end == word.data() + word.size()) return number;
    if (std::ranges::any_of(word, [](unsigned char byte) { return byte == 0 || byte > 127; })) {
      throw InputError(fmt::format(
          "line {}: this is not plain ASCII; look for special spaces or dashes, or save it as UTF-8", line_));
    }
    throw InputError(fmt::format("line {}: \"{}\" is not a whole number under 2^63; a comment starts with -1", line_,
                                 word.substr(0, 40)));
  }

  void skip_line() { rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size())); }

 private:
  static constexpr std::string_view blanks = " \t\r\n\f\v";
  std::string_view rest_;
  int line_ = 1;
};

Case read_case(Numbers& numbers, int line, std::int64_t rank) {
  const auto refuse = [&](const std::string& why) { throw InputError(fmt::format("line {}: {}", line, why)); };
  if (rank < 0 || rank > AXISFLIP_MAX_RANK)
    refuse(fmt::format("the rank is {}, and must be 0 to {}", rank, AXISFLIP_MAX_RANK));
  Case read{line, {}, {}};
  while (std::ssize(read.extents) < rank) {
    if (read.extents.emplace_back(numbers.next(line)) < 0)
      refuse(fmt::format("the extent {} is negative", read.extents.back()));
  }
  while (std::ssize(read.permutation) < rank) {
    const auto axis = numbers.next(line);
    if (axis < 0 || axis >= rank)
      refuse(fmt::format("the permutation holds {}, and axes run from 0 to {}", axis, rank - 1));
    if (std::ranges::count(read.permutation, axis) > 0) refuse(fmt::format("the permutation holds {} twice", axis));
    read.permutation.push_back(static_cast<int>(axis));
  }
  return read;
}

}  // namespace

std::vector<Case> parse_cases(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<Case> cases;
  for (Numbers numbers(text); numbers.more();) {
    const int line = numbers.line();
    if (const auto rank = numbers.next(line); rank == -1) {
      numbers.skip_line();
    } else {
      cases.push_back(read_case(numbers, line, rank));
    }
  }
  if (cases.empty()) throw InputError("it holds no case");
  return cases;
}

}  // namespace gpuvet::transpose
