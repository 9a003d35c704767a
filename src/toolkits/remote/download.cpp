#include "toolkits/remote/download.hpp"

#include <curl/curl.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <thread>

#include "base/text.hpp"
#include "toolkits/system_libraries.hpp"

namespace gpuvet::toolkits {
namespace {

class Transfer {
 public:
  explicit Transfer(const std::string& url) {
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_USERAGENT, "gpuvet/" GPUVET_VERSION);
    for (const auto option :
         {CURLOPT_FOLLOWLOCATION, CURLOPT_FAILONERROR, CURLOPT_NOSIGNAL, CURLOPT_FILETIME, CURLOPT_LOW_SPEED_LIMIT})
      set(option, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_CONNECTTIMEOUT, 20L);
    set(CURLOPT_LOW_SPEED_TIME, 30L);
    // The form that takes text is missing before libcurl 7.85.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    set(CURLOPT_REDIR_PROTOCOLS, long{url.starts_with("https:") ? CURLPROTO_HTTPS : CURLPROTO_HTTP | CURLPROTO_HTTPS});
#pragma GCC diagnostic pop
  }

  template <class T>
  void set(CURLoption option, T value) {
    LIBCURL(curl_easy_setopt)(handle_.get(), option, value);
  }
  template <class T>
  T get(CURLINFO what) const {
    T value = -1;
    LIBCURL(curl_easy_getinfo)(handle_.get(), what, &value);
    return value;
  }
  CURLcode perform() { return LIBCURL(curl_easy_perform)(handle_.get()); }
  std::string error() const { return error_.data(); }

 private:
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{LIBCURL(curl_easy_init)(), LIBCURL(curl_easy_cleanup)};
};

struct Sink {
  int descriptor;
  std::int64_t bytes;
  const std::function<void(std::int64_t)>& progress;

  static std::size_t take(char* data, std::size_t, std::size_t length, void* self) {
    auto& sink = *static_cast<Sink*>(self);
    const auto written = std::max<ssize_t>(0, pwrite(sink.descriptor, data, length, sink.bytes));
    sink.progress(sink.bytes += written);
    return written;
  }
};

bool may_pass(CURLcode code, long status) {
  if (code == CURLE_HTTP_RETURNED_ERROR) return status >= 500 || status == 408 || status == 429;
  return code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_WRITE_ERROR && code != CURLE_URL_MALFORMAT &&
         code != CURLE_UNSUPPORTED_PROTOCOL && code != CURLE_TOO_MANY_REDIRECTS;
}

}  // namespace

RemoteFile ask_server(const std::string& url) {
  Transfer transfer(url);
  transfer.set(CURLOPT_NOBODY, 1L);
  if (transfer.perform() != CURLE_OK) return {};
  const auto told = [&](CURLINFO what) {
    const std::int64_t value = transfer.get<curl_off_t>(what);
    return value < 0 ? std::nullopt : std::optional(value);
  };
  return {told(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T), told(CURLINFO_FILETIME_T)};
}

void download(const std::string& url, const os::Descriptor& file, const std::function<void(std::int64_t)>& progress) {
  Sink sink{file.get(), lseek(file.get(), 0, SEEK_END), progress};
  std::int64_t furthest = sink.bytes;
  for (int failures = 0;;) {
    Transfer transfer(url);
    transfer.set(CURLOPT_WRITEFUNCTION, Sink::take);
    transfer.set(CURLOPT_WRITEDATA, &sink);
    transfer.set(CURLOPT_RESUME_FROM_LARGE, curl_off_t{sink.bytes});
    const auto code = transfer.perform();
    const auto status = transfer.get<long>(CURLINFO_RESPONSE_CODE);
    // The server ignores ranges, or has less than is here.
    if (sink.bytes > 0 && (code == CURLE_RANGE_ERROR || status == 416)) {
      sink.bytes = 0;
      if (ftruncate(file.get(), 0) != 0) os::throw_errno("starting a download again");
      continue;
    }
    if (code == CURLE_OK) return;
    // A try that got further than any before does not count.
    failures = sink.bytes > furthest ? 0 : failures + 1;
    furthest = std::max(furthest, sink.bytes);
    if (failures == 5 || !may_pass(code, status)) throw InputError("the download failed: " + transfer.error());
    std::this_thread::sleep_for(std::chrono::milliseconds(125 << failures));
  }
}

}  // namespace gpuvet::toolkits
