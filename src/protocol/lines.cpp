#include "model/json.hpp"
#include "protocol/ranks.hpp"
#include "protocol/worker.hpp"

namespace gpuvet {

std::string to_json(const Command& command) { return dump(encode(command), -1); }
std::string to_json(const Event& event) { return dump(encode(event), -1); }

std::string to_json(const Message& message) { return dump(encode(message), -1); }

Message parse_message(std::string_view text) { return decoded<Message>(parse_tree(text)); }
Command parse_command(std::string_view text) { return decoded<Command>(parse_tree(text)); }
Event parse_event(std::string_view text) { return decoded<Event>(parse_tree(text)); }

}  // namespace gpuvet
