// gzip through zlib, which verifies the checksum that libarchive's filter ignores.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuvet::toolkits {

class Gunzip {
 public:
  explicit Gunzip(std::string_view bytes) : rest_(bytes) {
    constexpr int gzip_only = 16 + MAX_WBITS;
    if (inflateInit2(&stream_, gzip_only) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() { inflateEnd(&stream_); }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;

  /// The next piece, which is empty at the end. Nothing where the data is cut or damaged.
  std::optional<std::string_view> next() {
    stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
    stream_.avail_out = buffer_.size();
    while (status_ == Z_OK && stream_.avail_out > 0) {
      const auto offered = std::min<std::size_t>(rest_.size(), 1U << 24U);
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(rest_.data()));
      stream_.avail_in = offered;
      status_ = inflate(&stream_, Z_NO_FLUSH);
      rest_.remove_prefix(offered - stream_.avail_in);
      // A file may be several members.
      if (status_ == Z_STREAM_END && rest_.starts_with("\x1f\x8b")) status_ = inflateReset(&stream_);
    }
    if (status_ != Z_OK && status_ != Z_STREAM_END) return std::nullopt;
    return std::string_view(buffer_).substr(0, buffer_.size() - stream_.avail_out);
  }

  /// Reads on to the checksum.
  bool ends_within(std::int64_t bytes) {
    for (auto piece = next(); piece && bytes >= 0; piece = next()) {
      if (piece->empty()) return true;
      bytes -= std::ssize(*piece);
    }
    return false;
  }

  const char* error() const { return stream_.msg; }

 private:
  z_stream stream_{};
  int status_ = Z_OK;
  std::string_view rest_;
  std::string buffer_ = std::string(1U << 20U, '\0');
};

}  // namespace gpuvet::toolkits
