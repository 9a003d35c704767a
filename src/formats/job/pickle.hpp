// Reads a Python pickle that holds only plain data: None, booleans, numbers, text, lists, tuples and dictionaries.
//
// A pickle is a program for a small stack machine, and Python's own loader runs whatever it names. This reader knows
// only the opcodes that build plain data. Any other opcode, such as one that names a class, is an error.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace gpuvet::formats {

class Pickle {
 public:
  /// A tuple is read as a list, and a boolean as an integer. A float, or an integer of over 64 bits, is `other`.
  enum class Type : std::uint8_t { other, integer, text, list, dictionary };

  struct Value {
    /// The integer, the offset of the text in the bytes, or the index of the container.
    std::int64_t payload = 0;
    std::uint32_t text_size = 0;
    Type type = Type::other;

    std::optional<std::int64_t> integer() const {
      if (type != Type::integer) return std::nullopt;
      return payload;
    }
  };

  /// The bytes must outlive it. Throws InputError.
  explicit Pickle(std::string_view bytes);

  Value root() const { return stack_.back(); }
  /// Empty for any other type.
  std::string_view text(Value value) const {
    if (value.type != Type::text) return {};
    return bytes_.substr(value.payload, value.text_size);
  }

  /// Calls `visit(item)` for the first `most` items of a list. Any other type has no items. A pickle can share one list
  /// many times over, so a caller that nests these loops must set `most` to keep the work linear.
  template <class Visit>
  void for_each_item(Value list, std::size_t most, Visit visit) const {
    if (list.type == Type::list) walk(list, most, 1, [&](const Value* item) { visit(*item); });
  }
  /// The same for a dictionary, with `visit(key, value)`.
  template <class Visit>
  void for_each_member(Value dictionary, std::size_t most, Visit visit) const {
    if (dictionary.type == Type::dictionary)
      walk(dictionary, most, 2, [&](const Value* key) { visit(key[0], key[1]); });
  }

 private:
  /// A container is filled in batches. Each batch is a run of `items_`, and names the next batch.
  struct Batch {
    std::uint32_t start = 0, size = 0, next = 0;
  };
  struct Container {
    /// Indices into `batches_`, where 0 means none.
    std::uint32_t first = 0, last = 0;
  };

  template <class Visit>
  void walk(Value container, std::size_t most, std::uint32_t stride, Visit visit) const {
    for (auto next = containers_[container.payload].first; next != 0; next = batches_[next].next) {
      const auto& batch = batches_[next];
      for (std::uint32_t offset = 0; offset < batch.size; offset += stride) {
        if (most-- == 0) return;
        visit(&items_[batch.start + offset]);
      }
    }
  }

  /// False at the end of the pickle.
  bool execute(unsigned char opcode);
  std::size_t skip(std::uint64_t count);
  std::uint64_t read_unsigned(std::size_t count);
  void push_integer(std::int64_t number);
  void push_long(std::size_t count);
  void push_text(std::uint64_t count);
  Value new_container(Type type);
  std::size_t pop_mark();
  std::size_t top_items(std::size_t count) const;
  void fill(Value container, std::size_t start);
  void add_to_container_below(Type type, std::size_t start);
  void push_tuple(std::size_t start);
  void remember(std::uint64_t index);
  void recall(std::uint64_t index);

  std::string_view bytes_;
  std::size_t position_ = 0;
  std::vector<Value> stack_, memo_, items_;
  std::vector<std::size_t> marks_;
  std::vector<Batch> batches_{1};
  std::vector<Container> containers_;
};

}  // namespace gpuvet::formats
