#include "os/text_file.hpp"
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>
#include <stdexcept>
#include <utility>
#include "os/files.hpp"

namespace gpuvet::os {

namespace {

constexpr unsigned piece_bytes = 1U << 19U;
constexpr std::size_t most_utf16_bytes = 128U << 20U;

/// It ends before any character that is damaged.
std::string from_utf16(std::string wide) {
  std::string text(2 * wide.size(), '\0');
  char *from = wide.data(), *to = text.data();
  std::size_t left = wide.size(), room = text.size();
  auto* converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) throw_errno("reading UTF-16");
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  if (left > 0) throw std::runtime_error("its UTF-16 is cut or damaged");
  return text.erase(text.size() - room);
}

std::runtime_error too_large(const std::filesystem::path& path, std::size_t max_bytes) {
  return std::runtime_error(
      path.string() + " is over the limit of " +
      (max_bytes >> 20U > 0 ? std::to_string(max_bytes >> 20U) + " MiB" : std::to_string(max_bytes >> 10U) + " KiB"));
}

}  // namespace

TextFile::TextFile(std::filesystem::path path, std::size_t max_bytes)
    : path_(std::move(path)),
      max_bytes_(max_bytes),
      file_(path_ == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path_.c_str(), "rbe"), gzclose) {
  if (!file_) throw_errno(path_);
  read_piece();
  if (piece_.starts_with("\xff\xfe") || piece_.starts_with("\xfe\xff")) {
    piece_ = from_utf16(rest(most_utf16_bytes));
    given_ = false;
  }
  if (piece_.starts_with("\xef\xbb\xbf")) piece_.erase(0, 3);
}

void TextFile::read_piece() {
  piece_.resize(piece_bytes);
  const int count = gzread(file_.get(), piece_.data(), piece_bytes);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) throw_errno(path_);
  if (error != Z_OK) throw std::runtime_error(path_.string() + ": its gzip data is cut or damaged");
  piece_.resize(count);
  read_bytes_ += count;
  if (read_bytes_ > max_bytes_) throw too_large(path_, max_bytes_);
}

std::string_view TextFile::next() {
  if (std::exchange(given_, true)) gzeof(file_.get()) != 0 ? piece_.clear() : read_piece();
  return piece_;
}

std::string TextFile::rest(std::size_t max_bytes) {
  std::string all;
  for (auto piece = next(); !piece.empty(); piece = next()) {
    if (all.append(piece).size() > max_bytes) throw too_large(path_, max_bytes);
  }
  return all;
}

std::string gzipped(std::string_view content) {
  constexpr int gzip_window = 16 + MAX_WBITS;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string packed(deflateBound(&stream, content.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(content.data()));
  stream.avail_in = static_cast<uInt>(content.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  return packed.erase(stream.total_out);
}

}  // namespace gpuvet::os
