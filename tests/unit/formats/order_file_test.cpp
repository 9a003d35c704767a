#include "formats/order_file.hpp"
#include <fmt/format.h>
#include <gmock/gmock.h>

namespace gpuvet::formats {
namespace {

std::string described(std::string_view text) {
  const auto order = parse_order_description(text);
  return order ? fmt::format("{}|{}", order->count.value_or(0), order->model.value_or("")) : "none";
}

TEST(OrderDescription, TakesTheCountAsSellersWriteIt) {
  for (const char* text : {"8x H100 SXM", "8 x H100 SXM", "8xH100 SXM", "8X H100 SXM", "8 × H100 SXM", "8 H100 SXM",
                           " H100 SXM x8 ", "8x H100 SXM GPUs"})
    EXPECT_EQ(described(text), "8|H100 SXM") << text;
  EXPECT_EQ(described("8 GPUs"), "8|");
}

TEST(OrderDescription, TakesNoModelNumberForACount) {
  for (const std::string text :
       {"RTX 4090", "4090", "3090 Ti", "4090 D", "GTX 1080", "RTX A6000", "A100-SXM4-80GB", "T4", "H100"})
    EXPECT_EQ(described(text), "0|" + text);
}

TEST(OrderDescription, IsNoFileName) {
  for (const char* text : {"", "order", "order2", "order.toml", "H100.TOML", "h100.txt", "orders/8x H100", "0x H100"})
    EXPECT_EQ(described(text), "none") << text;
}

}  // namespace
}  // namespace gpuvet::formats
