#include "inventory/pci/names.hpp"

#include <array>
#include <map>

#include "base/text.hpp"

namespace gpuvet::inventory {
namespace {

std::string_view class_name(std::string_view code) {
  constexpr auto names = std::to_array<std::pair<std::string_view, std::string_view>>({{"0108", "NVMe"},
                                                                                       {"01", "storage"},
                                                                                       {"0207", "InfiniBand"},
                                                                                       {"02", "network"},
                                                                                       {"03", "GPU"},
                                                                                       {"04", "multimedia"},
                                                                                       {"05", "memory"},
                                                                                       {"0600", "host bridge"},
                                                                                       {"06", "bridge"},
                                                                                       {"08", "system"},
                                                                                       {"0c03", "USB"},
                                                                                       {"0c", "serial bus"},
                                                                                       {"12", "accelerator"}});
  for (const auto& [prefix, name] : names) {
    if (code.starts_with(prefix)) return name;
  }
  return "device";
}

/// In pci.ids a vendor's line is "10de  Name", and its devices follow as "\t2330  Name".
std::string product_name(std::string_view ids, const std::string& id) {
  const auto rest_of_line = [&](std::size_t at) { return std::string(trim(ids.substr(at, ids.find('\n', at) - at))); };
  const auto vendor = ids.find("\n" + id.substr(0, 4) + "  ");
  if (vendor == std::string_view::npos) return "";
  const auto wanted = "\t" + id.substr(5) + "  ";
  for (auto at = ids.find('\n', vendor + 1); at != std::string_view::npos; at = ids.find('\n', at + 1)) {
    const auto line = ids.substr(at + 1);
    if (line.starts_with(wanted)) return rest_of_line(vendor + 7) + " " + rest_of_line(at + 1 + wanted.size());
    if (!line.starts_with('\t') && !line.starts_with('#')) break;
  }
  return rest_of_line(vendor + 7);
}

}  // namespace

void describe_functions(const Path& root, std::vector<PciFunction>& functions) {
  auto ids = read_bytes(root / "usr/share/misc/pci.ids").value_or("");
  if (ids.empty()) ids = read_bytes(root / "usr/share/hwdata/pci.ids").value_or("");
  std::map<std::string, std::string> products;
  for (auto& function : functions) {
    const auto [product, is_new] = products.try_emplace(function.id);
    if (is_new) product->second = product_name(ids, function.id);
    function.description = class_name(function.class_code);
    if (!product->second.empty()) function.description += ": " + product->second;
  }
}

}  // namespace gpuvet::inventory
