#include "base/pattern.hpp"

#include <re2/filtered_re2.h>
#include <re2/re2.h>
#include <re2/set.h>
#include <strings.h>
#include <algorithm>
#include <bitset>
#include <charconv>
#include <cmath>
#include <cstring>
#include <mutex>
#include <numeric>
#include <span>
#include <stdexcept>

namespace gpuvet {

namespace {

/// The prefilter looks at the line through a window of this many bytes.
constexpr std::size_t window_bytes = 4;
/// One bit for each hash tells most windows apart from all literals, and fits in the L1 cache.
constexpr unsigned window_hash_bits = 17;
constexpr std::size_t literal_buckets = 4096;

RE2::Options byte_options() {
  RE2::Options options;
  options.set_encoding(RE2::Options::EncodingLatin1);
  options.set_log_errors(false);
  return options;
}

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

/// Ignores letter case.
std::size_t window_hash(const char* bytes) {
  std::uint32_t window = 0;
  std::memcpy(&window, bytes, window_bytes);
  return ((window | 0x20202020U) * 0x9e3779b1U) >> (32 - window_hash_bits);
}

/// `literal` is in lower case. Most tries fail at its first or last letter, which saves the call.
bool starts_with_literal(std::string_view text, std::string_view literal) {
  const auto are_alike = [](unsigned char one, unsigned char other) { return (one | 0x20U) == (other | 0x20U); };
  return text.size() >= literal.size() && are_alike(text[0], literal[0]) &&
         are_alike(text[literal.size() - 1], literal.back()) &&
         strncasecmp(&text.front(), literal.data(), literal.size()) == 0;
}

/// Lower-case strings, of which every match contains at least one. Empty if the expression has no such strings.
std::vector<std::string> required_literals(const std::string& expression) {
  re2::FilteredRE2 filter(window_bytes);
  int id = 0;
  if (filter.Add(expression, byte_options(), &id) != RE2::NoError)
    throw std::logic_error("invalid pattern: " + expression);
  std::vector<std::string> literals;
  filter.Compile(&literals);
  const auto can_match_with = [&](const std::vector<int>& present) {
    std::vector<int> possible;
    filter.AllPotentials(present, &possible);
    return !possible.empty();
  };
  if (literals.empty() || can_match_with({})) return {};

  // Grant the line as many short literals as possible. Those that cannot be granted are required, and are long.
  std::vector<int> shortest_first(literals.size());
  std::iota(shortest_first.begin(), shortest_first.end(), 0);
  std::ranges::stable_sort(shortest_first, {}, [&](int literal) { return literals[literal].size(); });
  std::vector<int> granted;
  std::vector<std::string> required;
  for (const int literal : shortest_first) {
    granted.push_back(literal);
    if (!can_match_with(granted)) continue;
    granted.pop_back();
    required.push_back(literals[literal]);
  }
  return required;
}

/// The window of a literal that is least likely to occur in a log, by the frequency of its letters in English.
std::size_t rarest_window(std::string_view literal) {
  constexpr std::string_view common_first = " 0e1ta:oinsr.lcd-upm2";
  const auto rarity = [&](std::size_t start) {
    std::size_t sum = 0;
    for (const char letter : literal.substr(start, window_bytes))
      sum += std::min(common_first.find(letter), common_first.size());
    return sum;
  };
  std::size_t best = 0;
  for (std::size_t start = 1; start + window_bytes <= literal.size(); ++start) {
    if (rarity(start) > rarity(best)) best = start;
  }
  return best;
}

template <class Number, class... Base>
std::optional<Number> whole_text_as(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

std::string_view Match::operator[](std::string_view name) const {
  if (names_ == nullptr) return {};
  for (std::size_t group = 1; group < names_->size(); ++group) {
    if (!groups_[group].empty() && (*names_)[group] == name) return groups_[group];
  }
  return {};
}

std::optional<std::int64_t> Match::integer(std::string_view name, int base) const {
  return whole_text_as<std::int64_t>((*this)[name], base);
}

std::optional<double> Match::number(std::string_view name) const {
  const auto value = whole_text_as<double>((*this)[name]);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  return value;
}

struct Pattern::Compiled {
  std::string expression;
  std::once_flag once;
  std::optional<RE2> regex;
  /// By group number, up to the last named group.
  std::vector<std::string> names;
};

Pattern::Pattern(std::string expression) : compiled_(std::make_shared<Compiled>()) {
  compiled_->expression = std::move(expression);
}

const std::string& Pattern::expression() const { return compiled_->expression; }

const Pattern::Compiled& Pattern::compiled() const {
  auto& own = *compiled_;
  std::call_once(own.once, [&own] {
    const auto& regex = own.regex.emplace(own.expression, byte_options());
    own.names.resize(1);
    for (const auto& [group, name] : regex.CapturingGroupNames()) {
      own.names.resize(group + 1);
      own.names[group] = name;
    }
  });
  if (!own.regex->ok()) throw std::logic_error("invalid pattern: " + own.regex->error() + ": " + own.expression);
  if (own.names.size() > Match::max_groups + 1) throw std::logic_error("too many groups: " + own.expression);
  return own;
}

Match Pattern::search(std::string_view text) const {
  const auto& own = compiled();
  std::array<re2::StringPiece, Match::max_groups + 1> groups;
  const auto count = static_cast<int>(own.names.size());
  Match match;
  if (!own.regex->Match(piece_of(text), 0, text.size(), RE2::UNANCHORED, groups.data(), count)) return match;
  match.text_ = text;
  match.names_ = &own.names;
  for (int group = 0; group < count; ++group) match.groups_[group] = {groups[group].data(), groups[group].size()};
  return match;
}

bool Pattern::found_in(std::string_view text) const {
  return compiled().regex->Match(piece_of(text), 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

struct PatternSet::Filter {
  struct Literal {
    std::string text;
    /// Where the window that is hashed starts in `text`.
    std::size_t window = 0;
    std::size_t pattern = 0;
    /// The next literal in the same bucket, or 0.
    std::uint16_t next = 0;
  };

  /// The first is a placeholder, so that 0 can mean none.
  std::vector<Literal> literals{1};
  std::bitset<std::size_t{1} << window_hash_bits> has_literal;
  std::array<std::uint16_t, literal_buckets> first_literal{};
  std::vector<std::size_t> unfiltered;
  RE2::Set unfiltered_set{byte_options(), RE2::UNANCHORED};

  void add_literal(const std::string& text, std::size_t pattern) {
    const auto window = rarest_window(text);
    const auto hash = window_hash(&text[window]);
    has_literal.set(hash);
    auto& first = first_literal[hash % literal_buckets];
    literals.push_back({text, window, pattern, first});
    first = static_cast<std::uint16_t>(literals.size() - 1);
  }

  void compile(const std::vector<Pattern>& patterns) {
    for (const auto pattern : unfiltered) unfiltered_set.Add(patterns[pattern].expression(), nullptr);
    if (!unfiltered.empty() && !unfiltered_set.Compile())
      throw std::logic_error("the patterns are too large for one set");
  }
};

PatternSet::PatternSet(const std::vector<std::string>& expressions) {
  auto filter = std::make_shared<Filter>();
  for (const auto& expression : expressions) {
    const auto literals = required_literals(expression);
    if (literals.empty()) filter->unfiltered.push_back(patterns_.size());
    for (const auto& literal : literals) filter->add_literal(literal, patterns_.size());
    patterns_.emplace_back(expression);
  }
  filter->compile(patterns_);
  filter_ = std::move(filter);
}

PatternSet PatternSet::union_of(const std::vector<const PatternSet*>& sets) {
  PatternSet all;
  auto filter = std::make_shared<Filter>();
  for (const PatternSet* set : sets) {
    const auto first = all.patterns_.size();
    for (const auto& literal : std::span(set->filter_->literals).subspan(1))
      filter->add_literal(literal.text, first + literal.pattern);
    for (const auto pattern : set->unfiltered()) filter->unfiltered.push_back(first + pattern);
    all.patterns_.insert(all.patterns_.end(), set->patterns_.begin(), set->patterns_.end());
  }
  filter->compile(all.patterns_);
  all.filter_ = std::move(filter);
  return all;
}

const std::vector<std::size_t>& PatternSet::unfiltered() const { return filter_->unfiltered; }

std::vector<std::size_t> PatternSet::candidates(std::string_view line) const {
  const auto& filter = *filter_;
  std::vector<std::size_t> found;
  const auto next_suspect = [&filter, line](std::size_t at) {
    while (at + window_bytes <= line.size() && !filter.has_literal[window_hash(&line[at])]) ++at;
    return at;
  };
  for (auto at = next_suspect(0); at + window_bytes <= line.size(); at = next_suspect(at + 1)) {
    auto next = filter.first_literal[window_hash(&line[at]) % literal_buckets];
    for (; next != 0; next = filter.literals[next].next) {
      const auto& literal = filter.literals[next];
      if (at < literal.window || !starts_with_literal(line.substr(at - literal.window), literal.text)) continue;
      if (std::ranges::find(found, literal.pattern) == found.end()) found.push_back(literal.pattern);
    }
  }
  if (std::vector<int> hits; !filter.unfiltered.empty() && filter.unfiltered_set.Match(piece_of(line), &hits)) {
    for (const int hit : hits) found.push_back(filter.unfiltered[hit]);
  }
  if (found.size() > 1) std::ranges::sort(found);
  return found;
}

std::vector<std::size_t> PatternSet::matching(std::string_view line) const {
  auto found = candidates(line);
  std::erase_if(found, [&](std::size_t index) { return !patterns_[index].found_in(line); });
  return found;
}

}  // namespace gpuvet
