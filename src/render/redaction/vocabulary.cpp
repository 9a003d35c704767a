#include "render/redaction/vocabulary.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <unordered_set>

#include "base/pattern.hpp"
#include "base/text.hpp"

namespace gpuvet::redaction {
namespace {

// Serial numbers have twelve digits or more, and GUIDs are 16 hexadecimal digits that start with a vendor's prefix.
const Pattern number_shape{R"(^(\d{1,11}(\.\d+)?(e-?\d+)?([A-Za-z]{1,3})?|\d[0-9A-Fa-f]{1,3}|\d[0-9A-Fa-f]{7}|x\d{1,2})"
                           R"(|0[xX]([0-9A-Fa-f]{1,12}|(0000|[Ff]{4})[0-9A-Fa-f]{9,12})|\d{1,6}(-\d{1,6}){1,2})$)"};
const Pattern term_shape{
    R"(^((?i:fp|bf|tf|b?float|u?int|hbm|g?ddr|sxm|gen|ipv|ext|python|rank|bar|nvl|cu|cuda|lib|sm_?|amd|arm|aarch|el)\d+[a-z]?)"
    R"(|(?i:c10d?|p2p|c2c|e\dm\d|x86_64|i2c|[dh]2[dh])|(GPU|NIC|NV|SM|GPC|TPC|CE|FBHUB|FBPA)\d+|[A-Z]{1,2}\d{1,3}[A-Z]?|\d+GB)"
    R"(|(NCCL|CUDA|CUBLAS|CUBLASLT|NVML|TORCH|GSP|NV|MMU|FAULT|ACCESS|IBV)_[A-Z0-9_]+|nvml[A-Z]\w+)$)"};
// The kernel's names. An interface such as enx0242ac110002 is named after its MAC address, and is not among them.
const Pattern device_shape{
    R"(^((mlx\d_(bond_|ib)?|eth|ib|bond|efa_|hfi1_|bnxt_re|irdma|mc|cpu|md|dm-|nvidia|nvidia-nvswitch|pci)\d+|mlx\d(_core|_ib)?)"
    R"(|(en|ib|roce|rdma)(P\d+)?[ops]\d+([sfdv]\d+|np\d+)*|nvme\d+([cnp]\d+)*|(sd|vd|xvd)[a-z]\d*)$)"};
const Pattern ipv4_inside{R"((^|\D)((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)($|\D))"};
const Pattern version_shape{R"(^v?\d{1,4}\.[0-9A-Fa-f]+\b)"};
// Any other name with a dot may be a domain or a user's file.
const Pattern code_shape{R"(^(torch|lib\w+)\.|\.(c|cc|cpp|cu|h|hpp)$)"};

bool is_listed(const std::string& lower_case) {
  static const auto words = [] {
    std::unordered_set<std::string> all;
    for (const auto line : vocabulary_lines()) {
      for (auto& word : split(line, ' ')) all.insert(std::move(word));
    }
    return all;
  }();
  return words.contains(lower_case);
}

/// It takes "waited" and "waiting" for "wait".
bool is_known_word(std::string_view word) {
  const auto plain = lower(word);
  constexpr auto endings = std::to_array<std::string_view>({"s", "es", "d", "ed", "ing", "ly"});
  return is_listed(plain) || std::ranges::any_of(endings, [&](std::string_view ending) {
           return plain.size() > ending.size() + 3 && plain.ends_with(ending) &&
                  is_listed(plain.substr(0, plain.size() - ending.size()));
         });
}

/// As "ncclSystemError" or "CUDAError".
bool is_known_camel_case(std::string_view word) {
  const auto is_upper = [&](std::size_t at) { return std::isupper(static_cast<unsigned char>(word[at])) != 0; };
  std::size_t start = 0;
  for (std::size_t at = 1; at <= word.size(); ++at) {
    const bool ends_piece =
        at == word.size() || (is_upper(at) && (!is_upper(at - 1) || (at + 1 < word.size() && !is_upper(at + 1))));
    if (!ends_piece) continue;
    if (at - start < 2 || !is_known_word(word.substr(start, at - start))) return false;
    start = at;
  }
  return true;
}

bool is_public_part(std::string_view part) {
  return is_known_word(part) || term_shape.found_in(part) || is_known_camel_case(part);
}

}  // namespace

bool is_public_word(std::string_view word) {
  constexpr std::size_t longest_word = 100;
  if (word.size() > longest_word) return false;
  if (is_public_part(word) || number_shape.found_in(word) || device_shape.found_in(word)) return true;
  if (ipv4_inside.found_in(word)) return false;
  const bool is_version = version_shape.found_in(word);
  const bool is_code = code_shape.found_in(word);
  if (contains(word, ".") && !is_version && !is_code) return false;

  std::string spaced_word(word);
  std::ranges::replace_if(
      spaced_word, [](char letter) { return letter == '.' || letter == '-' || letter == '_'; }, ' ');
  const auto parts = split(spaced_word, ' ');
  // A number after a word is how hosts are named, as in gpu-017. So a number may only come first, as in 32-bit.
  for (std::size_t place = 0; place < parts.size(); ++place) {
    const auto& part = parts[place];
    const bool may_be_number = place == 0 || is_version || is_code;
    const bool is_firmware_byte = is_version && part.size() <= 2;
    if (!is_public_part(part) && !is_firmware_byte && !(may_be_number && number_shape.found_in(part))) return false;
  }
  return true;
}

}  // namespace gpuvet::redaction
