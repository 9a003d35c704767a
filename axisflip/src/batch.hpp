// The kernel that moves many tensors in one launch, each as a direct kernel would. Their layouts travel in its
// arguments, so it allocates nothing.
#pragma once

#include "direct.hpp"
#include "direct_choice.hpp"
#include "move.hpp"
#include "problem.hpp"
#include "setting.hpp"

namespace axisflip::detail {

constexpr uint32_t batch_threads = 1U << batch_thread_bits;

struct BatchItem {
  const char* input;
  char* output;
  uint32_t first_block;
  /// Where the used part of its DirectKernel lies in the batch.
  uint16_t layout_at;
  uint8_t unit_bytes;
};

struct BatchKernel {
  uint32_t item_count = 0, blocks = 0;
  /// The blocks of each item, where all have as many; otherwise its value is 0.
  Divisor blocks_each{};
  uint32_t first_layout_at = 0;
  /// Items fill it from the front, and layouts from the back. Neighbours of one layout share it.
  alignas(8) char room[4072];

  AXISFLIP_INLINE const BatchItem& item(uint32_t number) const {
    return reinterpret_cast<const BatchItem*>(room)[number];
  }
};
static_assert(sizeof(BatchKernel) <= 4096, "the limit of a kernel's arguments before driver 530");

/// Gathers tensors for one launch after another.
class Batch {
 public:
  enum class Outcome { added, full, too_large };
  /// An empty batch is never full. A tensor is too large where another kernel would gain more than a launch costs.
  Outcome add(const Problem& problem, const Setting& setting, Tensors tensors);

  const BatchKernel& kernel() const { return kernel_; }

 private:
  BatchKernel kernel_{};
  /// The last item's, and its walk's blocks.
  Problem problem_{};
  Alignment pointers_{0, 0};
  BatchItem last_{nullptr, nullptr, 0, sizeof(kernel_.room), 0};
  uint32_t last_blocks_ = 0;
};

AXISFLIP_INLINE uint32_t item_of_block(const BatchKernel& kernel, uint32_t block) {
  if (kernel.blocks_each.value != 0) {
    kernel.blocks_each.take(block);
    return block;
  }
  uint32_t low = 0;
  for (uint32_t high = kernel.item_count; high - low > 1;) {
    const uint32_t middle = (low + high) / 2;
    (kernel.item(middle).first_block <= block ? low : high) = middle;
  }
  return low;
}

AXISFLIP_INLINE void move_batch(const BatchKernel& kernel, uint32_t block, uint32_t thread) {
  const auto& item = kernel.item(item_of_block(kernel, block));
  const auto* layout = reinterpret_cast<const DirectKernel*>(kernel.room + item.layout_at);
  with_move(item.unit_bytes, [&](auto move) {
    with_body<decltype(move)>(*layout, [&](auto body) {
      using Body = typename decltype(body)::type;
      Body(*layout, item.input, item.output).run(block - item.first_block, thread, move);
    });
  });
}

}  // namespace axisflip::detail
