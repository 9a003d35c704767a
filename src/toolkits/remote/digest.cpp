#include "toolkits/remote/digest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <stdexcept>

#include "toolkits/binary/bytes.hpp"
#include "toolkits/system_libraries.hpp"

namespace gpuvet::toolkits {
namespace {

std::string digest_of(std::string_view bytes, const EVP_MD* kind) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  if (LIBCRYPTO(EVP_Digest)(bytes.data(), bytes.size(), digest.data(), &length, kind, nullptr) != 1)
    throw std::runtime_error("libcrypto refuses to compute a checksum");
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + length, ""));
}

/// Row n is for a byte that n more follow, so that eight bytes take one step.
constexpr auto cksum_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    auto crc = byte << 24U;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc << 1U) ^ ((crc >> 31U) * 0x04c11db7U);
      table[byte] = crc;
    }
  }
  return tables;
}();

}  // namespace

std::string sha256_of(std::string_view bytes) { return digest_of(bytes, LIBCRYPTO(EVP_sha256)()); }

std::string md5_of(std::string_view bytes) { return digest_of(bytes, LIBCRYPTO(EVP_md5)()); }

std::string cksum_of(std::string_view bytes) {
  std::uint32_t crc = 0;
  const auto add = [&](unsigned char byte) { crc = (crc << 8U) ^ cksum_tables[0][(crc >> 24U) ^ byte]; };
  std::size_t at = 0;
  for (; at + 8 <= bytes.size(); at += 8) {
    const auto word = number_at<std::uint64_t>(bytes, at) ^ __builtin_bswap32(crc);
    crc = 0;
#pragma GCC unroll 8
    for (std::size_t place = 0; place < 8; ++place) crc ^= cksum_tables[7 - place][(word >> (8 * place)) & 0xffU];
  }
  for (; at < bytes.size(); ++at) add(bytes[at]);
  for (auto length = bytes.size(); length > 0; length >>= 8U) add(length & 0xffU);
  return std::to_string(~crc);
}

}  // namespace gpuvet::toolkits
