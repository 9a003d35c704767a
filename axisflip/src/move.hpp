// An operation is what happens to an element on its way out. Move, the simplest, does nothing to it.
//
// Every operation has the members of Move, and every kernel takes any operation. A kernel calls `ready` once it may
// read device memory, and stores through the result. A word is a run of elements that are consecutive in the output.
#pragma once

#include <tuple>
#include <type_traits>

#include "transfers.hpp"

namespace axisflip::detail {

template <class Bits>
struct Move {
  /// Types with the size of an element of the input, and of the output.
  using Element = Bits;
  using Output = Bits;
  /// Whether `store` reads what it overwrites, so that a kernel should prefetch the output.
  static constexpr bool reads_output = false;

  AXISFLIP_INLINE const Move& ready() const { return *this; }

  /// `to` is aligned to the size of the word in the output.
  template <int Count>
  AXISFLIP_INLINE void store(void* to, const Pack<Element, Count>& word) const {
    *static_cast<Pack<Element, Count>*>(to) = word;
  }
};

template <class Operation>
constexpr bool is_move = std::is_same_v<Operation, Move<typename Operation::Element>>;

/// Whether an operation has so little code that kernels unroll their loops round it. Its `reads_output` is a constant.
template <class Operation>
constexpr bool is_brief = is_move<Operation> || requires { requires Operation::brief; };

/// Whether an operation has `store_over`, whose result does not depend on where it is stored.
template <class Operation>
constexpr bool converts_anywhere = requires { requires Operation::ignores_place; };

/// A type with the size of `Narrow` that fills whole registers. The compiler would give each narrow element its own.
template <class Narrow>
using InRegisters = std::conditional_t<(sizeof(Narrow) >= 4), Pack<uint32_t, (sizeof(Narrow) + 3) / 4>, Narrow>;

/// A word of the output that an operation may read before it overwrites it. A kernel fetches all of a thread's words
/// before it stores the first, and so waits for memory only once. Most operations have L2 fetch them.
template <class Operation, int Count>
struct Overwritten {
  AXISFLIP_INLINE void fetch(const Operation& operation, const void* at) {
    if (operation.reads_output) prefetch(at);
  }
  template <class Ready>
  AXISFLIP_INLINE void store(const Ready& ready, void* at, const Pack<typename Operation::Element, Count>& word) const {
    ready.store(at, word);
  }
};

/// A brief operation has the registers to hold them.
template <class Operation>
concept holds_overwritten = is_brief<Operation> && Operation::reads_output;

template <holds_overwritten Operation, int Count>
struct Overwritten<Operation, Count> {
  using Word = Pack<typename Operation::Output, Count>;
  InRegisters<Word> old;

  AXISFLIP_INLINE void fetch(const Operation& /*operation*/, const void* at) {
    old = bits_at<InRegisters<Word>>(static_cast<const char*>(at));
  }
  AXISFLIP_INLINE void store(const Operation& ready, void* at,
                             const Pack<typename Operation::Element, Count>& word) const {
    ready.store_over(at, word, [&] { return bits_as<Word>(old); });
  }
};

/// The unsigned type that has 1, 2, 4 or 8 bytes.
template <size_t Bytes>
using Unsigned = std::tuple_element_t<std::countr_zero(Bytes), std::tuple<uint8_t, uint16_t, uint32_t, uint64_t>>;

/// Calls `use` with a value of the unsigned type that has 1, 2, 4 or 8 bytes.
AXISFLIP_ANY_CALLER
template <class Use>
AXISFLIP_INLINE void with_unit(int64_t bytes, Use use) {
  switch (bytes) {
    case 1: return use(uint8_t{});
    case 2: return use(uint16_t{});
    case 4: return use(uint32_t{});
    default: return use(uint64_t{});
  }
}

AXISFLIP_ANY_CALLER
template <class Use>
AXISFLIP_INLINE void with_move(int64_t element_bytes, Use use) {
  switch (element_bytes) {
    case 1: return use(Move<uint8_t>{});
    case 2: return use(Move<uint16_t>{});
    case 4: return use(Move<uint32_t>{});
    case 8: return use(Move<uint64_t>{});
    default: return use(Move<Pack<uint64_t, 2>>{});
  }
}

}  // namespace axisflip::detail
