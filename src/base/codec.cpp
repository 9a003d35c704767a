#include "base/codec.hpp"

namespace gpuvet {

std::string valid_utf8(std::string_view text) { return Json::parse(dump(Json(text), -1)).get<std::string>(); }

}  // namespace gpuvet
