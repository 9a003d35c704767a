// The opcodes are those of Python's pickletools module, for protocols 2 to 5.
#include "formats/job/pickle.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace gpuvet::formats {
namespace {

/// Far more than a dump of 100,000 entries with stack traces has. It keeps a damaged file under 1 GiB of memory.
constexpr std::size_t max_pickle_values = 16'000'000;

enum PickleOpcode : unsigned char {
  op_mark = '(',
  op_stop = '.',
  op_float = 'G',
  op_int4 = 'J',
  op_int1 = 'K',
  op_int2 = 'M',
  op_none = 'N',
  op_text4 = 'X',
  op_empty_list = ']',
  op_append = 'a',
  op_appends = 'e',
  op_get1 = 'h',
  op_get4 = 'j',
  op_put1 = 'q',
  op_put4 = 'r',
  op_set_item = 's',
  op_tuple = 't',
  op_set_items = 'u',
  op_empty_tuple = ')',
  op_empty_dictionary = '}',
  op_protocol = 0x80,
  op_tuple1 = 0x85,
  op_tuple2 = 0x86,
  op_tuple3 = 0x87,
  op_true = 0x88,
  op_false = 0x89,
  op_long1 = 0x8a,
  op_text1 = 0x8c,
  op_memoize = 0x94,
  op_frame = 0x95
};

[[noreturn]] void refuse_damaged_pickle() { throw InputError("the pickle is damaged"); }

}  // namespace

Pickle::Pickle(std::string_view bytes) : bytes_(bytes) {
  // Each opcode adds one value at most, so it is enough to count the values now and then.
  constexpr std::size_t opcodes_between_counts = 4096;
  items_.reserve(std::min(bytes.size() / 2, max_pickle_values));
  for (std::size_t opcodes = 1; execute(bytes_[skip(1)]); ++opcodes) {
    if (opcodes % opcodes_between_counts != 0) continue;
    if (stack_.size() + items_.size() + memo_.size() + marks_.size() > max_pickle_values)
      throw InputError(fmt::format("the pickle is over the limit of {} values", max_pickle_values));
  }
  if (stack_.size() != 1) refuse_damaged_pickle();
}

bool Pickle::execute(unsigned char opcode) {
  switch (opcode) {
    case op_stop: return false;
    case op_protocol: skip(1); break;
    case op_frame: skip(8); break;
    case op_mark: marks_.push_back(stack_.size()); break;
    case op_float: skip(8); [[fallthrough]];
    case op_none: stack_.emplace_back(); break;
    case op_true: push_integer(1); break;
    case op_false: push_integer(0); break;
    case op_int1: push_integer(static_cast<std::int64_t>(read_unsigned(1))); break;
    case op_int2: push_integer(static_cast<std::int64_t>(read_unsigned(2))); break;
    case op_int4: push_integer(static_cast<std::int32_t>(read_unsigned(4))); break;
    case op_long1: push_long(read_unsigned(1)); break;
    case op_text1: push_text(read_unsigned(1)); break;
    case op_text4: push_text(read_unsigned(4)); break;
    case op_empty_list:
    case op_empty_tuple: stack_.push_back(new_container(Type::list)); break;
    case op_empty_dictionary: stack_.push_back(new_container(Type::dictionary)); break;
    case op_tuple: push_tuple(pop_mark()); break;
    case op_tuple1:
    case op_tuple2:
    case op_tuple3: push_tuple(top_items(opcode - op_tuple1 + 1)); break;
    case op_append: add_to_container_below(Type::list, top_items(1)); break;
    case op_appends: add_to_container_below(Type::list, pop_mark()); break;
    case op_set_item: add_to_container_below(Type::dictionary, top_items(2)); break;
    case op_set_items: add_to_container_below(Type::dictionary, pop_mark()); break;
    case op_put1: remember(read_unsigned(1)); break;
    case op_put4: remember(read_unsigned(4)); break;
    case op_memoize: remember(memo_.size()); break;
    case op_get1: recall(read_unsigned(1)); break;
    case op_get4: recall(read_unsigned(4)); break;
    default:
      throw InputError(
          fmt::format("the pickle holds more than plain data (opcode {:#04x} at byte {})", opcode, position_ - 1));
  }
  return true;
}

/// Returns the position of the first byte that it skips.
inline std::size_t Pickle::skip(std::uint64_t count) {
  if (count > bytes_.size() - position_) throw InputError("the pickle is cut short");
  position_ += count;
  return position_ - count;
}

inline std::uint64_t Pickle::read_unsigned(std::size_t count) {
  const auto start = skip(count);
  std::uint64_t number = 0;
  while (count-- > 0) number = number << 8U | static_cast<unsigned char>(bytes_[start + count]);
  return number;
}

inline void Pickle::push_integer(std::int64_t number) { stack_.push_back({.payload = number, .type = Type::integer}); }

void Pickle::push_long(std::size_t count) {
  if (count == 0) return push_integer(0);
  if (count > sizeof(std::int64_t)) {
    skip(count);
    stack_.emplace_back();
    return;
  }
  // Shifting up and down again extends the sign.
  const auto unused_bits = 8 * (sizeof(std::int64_t) - count);
  push_integer(static_cast<std::int64_t>(read_unsigned(count) << unused_bits) >> unused_bits);
}

void Pickle::push_text(std::uint64_t count) {
  stack_.push_back({static_cast<std::int64_t>(skip(count)), static_cast<std::uint32_t>(count), Type::text});
}

Pickle::Value Pickle::new_container(Type type) {
  containers_.emplace_back();
  return {.payload = std::ssize(containers_) - 1, .type = type};
}

/// Returns the place on the stack of the first value above the latest mark.
std::size_t Pickle::pop_mark() {
  if (marks_.empty() || marks_.back() > stack_.size()) refuse_damaged_pickle();
  const auto start = marks_.back();
  marks_.pop_back();
  return start;
}

/// Returns the place on the stack of the first of the top `count` values.
std::size_t Pickle::top_items(std::size_t count) const {
  if (count > stack_.size()) refuse_damaged_pickle();
  return stack_.size() - count;
}

/// Moves the values from `start` to the top of the stack into a container.
void Pickle::fill(Value container, std::size_t start) {
  if (start == stack_.size()) return;
  const auto batch = static_cast<std::uint32_t>(batches_.size());
  batches_.push_back({static_cast<std::uint32_t>(items_.size()), static_cast<std::uint32_t>(stack_.size() - start)});
  items_.insert(items_.end(), stack_.begin() + static_cast<std::ptrdiff_t>(start), stack_.end());
  stack_.resize(start);
  auto& links = containers_[container.payload];
  if (links.first == 0) {
    links.first = batch;
  } else {
    batches_[links.last].next = batch;
  }
  links.last = batch;
}

void Pickle::add_to_container_below(Type type, std::size_t start) {
  if (start == 0 || stack_[start - 1].type != type) refuse_damaged_pickle();
  if (type == Type::dictionary && (stack_.size() - start) % 2 != 0) refuse_damaged_pickle();
  fill(stack_[start - 1], start);
}

void Pickle::push_tuple(std::size_t start) {
  const auto tuple = new_container(Type::list);
  fill(tuple, start);
  stack_.push_back(tuple);
}

void Pickle::remember(std::uint64_t index) {
  // Writers number their objects from 0 or 1, in order.
  if (index > memo_.size() + 1) refuse_damaged_pickle();
  const auto value = stack_[top_items(1)];
  if (index >= memo_.size()) memo_.resize(index + 1);
  memo_[index] = value;
}

inline void Pickle::recall(std::uint64_t index) {
  if (index >= memo_.size()) refuse_damaged_pickle();
  stack_.push_back(memo_[index]);
}

}  // namespace gpuvet::formats
