// Direct sequential writes and reads, 16 at a time.
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <cstring>
#include <random>
#include "base/text.hpp"
#include "checks/harness/context.hpp"
#include "checks/host/words.hpp"
#include "inventory/host/mounts.hpp"
#include "os/files.hpp"
#include "os/parallel.hpp"
#include "os/stopwatch.hpp"

namespace gpuvet::checks {

namespace {

constexpr std::size_t block_bytes = gpu::mib, depth = 16, most_file_bytes = 16 * gpu::gib, sector_words = 512 / 8;
constexpr double seconds_each_way = 1.5;

[[noreturn]] void skip_disk(const std::string& folder, const std::string& why) {
  throw Skip(fmt::format("{}: {}", folder, why));
}

/// It has no name, so nothing is left however the run ends. NFS cannot make one so, and loses the name at once instead.
os::Descriptor open_nameless(const std::string& folder) {
  os::Descriptor file(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (auto name = folder + "/.gpuvet-XXXXXX"; file.get() < 0) {
    file = os::Descriptor(mkostemp(name.data(), O_CLOEXEC));
    if (file.get() < 0) skip_disk(folder, std::strerror(errno));
    unlink(name.c_str());
  }
  if (fcntl(file.get(), F_SETFL, O_DIRECT) != 0) skip_disk(folder, "its file system has no direct I/O");
  return file;
}

std::size_t blocks_that_fit(const std::string& folder) {
  struct statfs space{};
  if (statfs(folder.c_str(), &space) != 0) skip_disk(folder, std::strerror(errno));
  if (space.f_type == TMPFS_MAGIC || space.f_type == RAMFS_MAGIC) skip_disk(folder, "it is in memory, and on no disk");
  rlimit largest{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &largest);
  const auto blocks =
      std::min<std::size_t>({most_file_bytes, space.f_bavail * space.f_bsize / 10, largest.rlim_cur}) / block_bytes;
  if (blocks < depth) skip_disk(folder, "a tenth of its free space is too little");
  return blocks;
}

/// Every block has the same random words, which no drive can compress, and each sector starts with its own number.
class DiskPass {
 public:
  DiskPass(const Context& context, int file) : context_(context), file_(file) {
    std::ranges::generate(content_, std::mt19937_64(std::random_device()()));
  }

  /// Gives the number of blocks that were done in time, which are the first ones.
  std::size_t run(std::size_t blocks, bool writing) {
    std::atomic<std::size_t> next = 0;
    const os::Stopwatch clock;
    os::for_each_parallel(depth, depth, [&](std::size_t thread) {
      const auto words = buffers_.words.subspan(thread * content_.size(), content_.size());
      if (writing) std::ranges::copy(content_, words.begin());
      while (clock.seconds() < seconds_each_way && error == 0) {
        const auto block = next++;
        if (block >= blocks) return;
        writing ? write_block(words, block) : read_block(words, block);
        if (thread == 0 && block % depth == 0) context_.progress();
      }
    });
    if (writing && fdatasync(file_) != 0) error = errno;
    seconds = clock.seconds() / (context_.plant() == Plant::slow ? 0.9 : 1);
    return std::min(next.load(), blocks);
  }

  double seconds = 0;
  std::atomic<int> error = 0;
  std::atomic<std::uint64_t> wrong_sectors = 0;

 private:
  std::uint64_t stamp(std::size_t block, std::size_t at) const { return content_[at] + block * word_step; }

  void note_outcome(ssize_t count, int if_short) {
    if (std::cmp_not_equal(count, block_bytes)) error = count < 0 ? errno : if_short;
  }

  void write_block(std::span<std::uint64_t> words, std::size_t block) {
    for (std::size_t at = 0; at < words.size(); at += sector_words) words[at] = stamp(block, at);
    if (context_.plant() == Plant::wrong && block == 0) words[sector_words] ^= 1U;
    note_outcome(pwrite(file_, words.data(), block_bytes, static_cast<off_t>(block * block_bytes)), ENOSPC);
  }

  void read_block(std::span<std::uint64_t> words, std::size_t block) {
    note_outcome(pread(file_, words.data(), block_bytes, static_cast<off_t>(block * block_bytes)), EIO);
    for (std::size_t at = 0; at < words.size() && error == 0; at += sector_words) {
      if (words[at] != stamp(block, at) || std::memcmp(&words[at + 1], &content_[at + 1], 8 * (sector_words - 1)) != 0)
        ++wrong_sectors;
    }
  }

  const Context& context_;
  int file_;
  std::vector<std::uint64_t> content_ = std::vector<std::uint64_t>(block_bytes / 8);
  /// In small pages, as jobs and fio have them. A virtual disk is twice as fast from huge ones.
  HostWords buffers_{depth * block_bytes, false};
};

void run_host_disk(Context& context) {
  const auto& folder = context.command().request.disk.value();
  const auto room = blocks_that_fit(folder);
  const auto file = open_nameless(folder);
  struct stat facts{};
  fstat(file.get(), &facts);
  const auto device = inventory::block_device("/", fmt::format("{}:{}", major(facts.st_dev), minor(facts.st_dev)));
  const Params params{{"part", device.empty() ? folder : device}};
  // Writes that lengthen a file wait for each other.
  const auto length = static_cast<off_t>(room * block_bytes);
  if (fallocate(file.get(), 0, 0, length) != 0 && ftruncate(file.get(), length) != 0)
    skip_disk(folder, std::strerror(errno));

  DiskPass pass(context, file.get());
  const auto written = pass.run(room, true);
  const double write_seconds = pass.seconds;
  const auto read = pass.run(written, false);
  if (pass.error != 0 && pass.error != EIO) skip_disk(folder, std::strerror(pass.error));
  if (pass.error != 0) {
    context.record_count("errors", 1, params).note = std::strerror(pass.error);
    return;
  }
  const gpu::Tally tally{read * block_bytes / 512, pass.wrong_sectors};
  const auto note = [&](std::size_t blocks) {
    return fmt::format("{} in {}", byte_size(static_cast<std::int64_t>(blocks * block_bytes)), folder);
  };
  context.record("write", gigabytes(written * block_bytes) / write_seconds, tally, params).note = note(written);
  context.record("read", gigabytes(read * block_bytes) / pass.seconds, tally, params).note = note(read);
}

}  // namespace

Check host_disk() {
  return {{.id = "host.disk",
           .summary = "Direct sequential writes and reads, at any level where --disk names a folder",
           .level = Level::standard,
           .scope = Scope::node,
           .metrics = {{"read", "GB/s"}, {"write", "GB/s"}, {"errors", "count", Better::neither}}},
          run_host_disk};
}

}  // namespace gpuvet::checks
