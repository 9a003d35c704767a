// Reads a text file of any size, however it was saved.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace gpuvet::os {

/// A file as people save it, read piece by piece: plain or gzipped, in UTF-8 or in UTF-16 with its mark. "-" is
/// standard input.
class TextFile {
 public:
  /// These throw std::runtime_error, which names the file. `max_bytes` is of the unpacked content.
  TextFile(std::filesystem::path path, std::size_t max_bytes);

  /// In UTF-8, with no byte-order mark. Empty at the end. It lasts until the next call.
  std::string_view next();
  /// The start of what next() will give first.
  std::string_view start() const { return piece_; }
  /// All that is left, of `max_bytes` at most.
  std::string rest(std::size_t max_bytes);

 private:
  void read_piece();

  std::filesystem::path path_;
  std::size_t max_bytes_, read_bytes_ = 0;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string piece_;
  bool given_ = false;
};

std::string gzipped(std::string_view content);

}  // namespace gpuvet::os
