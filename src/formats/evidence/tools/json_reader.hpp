// The base of the readers of JSON that stands among other text. It collects lines until the outer object closes.
#pragma once

#include "base/decode.hpp"
#include "formats/evidence/reader.hpp"

namespace gpuvet::formats {

class JsonReader : public Reader {
 public:
  using Reader::Reader;

  bool continues_with(Role) const override { return false; }
  /// The match starts at a key of the outer object, or at the brace before it.
  void read_first_line(const Match& match);
  bool read_next_line(const Match& match);
  void finish() final;

 protected:
  /// Throws InputError if it is not valid.
  virtual void read_json(std::string_view json) = 0;

 private:
  void append(std::string_view text);

  std::string json_;
  int depth_ = 0;
};

/// `keys` is a pattern of the outer object's first keys.
template <class Owner>
Format json_format(std::string_view name, const std::string& keys, std::string_view sample) {
  return {.name = name,
          .make = make_reader<Owner>,
          .rules = {{Role::heading, R"((?:\{\s*)?)" + keys, sample, on<&JsonReader::read_first_line>},
                    {Role::body, R"(^\s*(?:"|[\[\]{}]\s*(?:$|[,"{}\[\]])|(?:-?\d[\d.e+-]*|null|true|false),?\s*$))",
                     R"(  "status" : "Pass",)", on<&JsonReader::read_next_line>}},
          .reads_first = true,
          .outside_bug_reports_only = true};
}

}  // namespace gpuvet::formats
