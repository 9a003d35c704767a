// mlxlink, which diagnoses the link of one NIC port. Its own recommendation is the evidence. The opcodes are those of
// the mlxlink chapter of NVIDIA's Firmware Tools manual.
#include "base/text.hpp"
#include "formats/evidence/reader.hpp"

namespace gpuvet::formats {
namespace {

constexpr int port_closed_by_command = 1;

class MlxlinkReader : public Reader {
 public:
  using Reader::Reader;

  bool continues_with(Role role) const override { return role == Role::opening && !opcode_; }

  void read_opcode(const Match& line) {
    opcode_ = line.integer("opcode");
    result_.sources = {here()};
  }

  void read_recommendation(const Match& line) { recommendation_ = valid_utf8(trim(line.after().substr(0, 300))); }

  void finish() override {
    if (!opcode_) return mark_incomplete("it ends before its troubleshooting section");
    static const Pattern device{R"(mlxlink.* (?:-d|--device)[ =](?P<name>[\w:./-]+))"};
    if (*opcode_ != 0) {
      result_.defects.push_back({"link",
                                 recommendation_ + " (status opcode " + std::to_string(*opcode_) + ")",
                                 {{"status", "fail"},
                                  {"cause", *opcode_ == port_closed_by_command ? "software" : "link"},
                                  {"part", device.search(command()).text("name")}}});
    }
    output.results.push_back(result_);
  }

 private:
  Result result_{.check = "mlxlink"};
  std::optional<std::int64_t> opcode_;
  std::string recommendation_;
};

}  // namespace

Format mlxlink_format() {
  return {"mlxlink",
          make_reader<MlxlinkReader>,
          {{Role::heading, R"(Operational Info\s*$)", "Operational Info"},
           {Role::opening, R"(Status Opcode +: (?P<opcode>\d{1,9})\b)", "Status Opcode                   : 15",
            on<&MlxlinkReader::read_opcode>},
           {Role::body, R"(^\s*Recommendation +:)", "Recommendation                  : Bad signal integrity",
            on<&MlxlinkReader::read_recommendation>}}};
}

}  // namespace gpuvet::formats
