// Host memory with a pattern that a wrong address shows in.
#pragma once

#include <sys/mman.h>
#include <cstdint>
#include <new>
#include <span>

namespace gpuvet::checks {

/// Pages of its own.
class HostWords {
 public:
  explicit HostWords(std::size_t bytes, bool huge_pages = true) {
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    madvise(start, bytes, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    words = {static_cast<std::uint64_t*>(start), bytes / sizeof(std::uint64_t)};
  }
  HostWords(const HostWords&) = delete;
  HostWords& operator=(const HostWords&) = delete;
  ~HostWords() { munmap(words.data(), words.size_bytes()); }

  std::span<std::uint64_t> words;
};

/// An odd step gives every place a value of its own.
constexpr std::uint64_t word_step = 0x9e3779b97f4a7c15;

/// `first` is the place of the first word within the whole pattern.
inline void fill_words(std::span<std::uint64_t> words, std::uint64_t first) {
  for (auto value = first * word_step; auto& word : words) word = value += word_step;
}

inline std::uint64_t wrong_words(std::span<const std::uint64_t> words, std::uint64_t first) {
  std::uint64_t wrong = 0;
  for (auto value = first * word_step; const auto word : words) wrong += word != (value += word_step) ? 1 : 0;
  return wrong;
}

}  // namespace gpuvet::checks
