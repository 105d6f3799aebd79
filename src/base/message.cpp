#include "base/message.hpp"

#include <array>

#include "base/collections.hpp"

namespace gputopo {

std::string_view name_of(Option option) {
  return std::array{"add",           "after",     "all",        "all_cores", "among",     "k",
                    "cpus",          "exclude",   "expect",     "format",    "gpu_model", "gpus",
                    "gpus_per_rank", "graph",     "groups",     "hip",       "host",      "hosts",
                    "kind",          "layout",    "local_rank", "measured",  "names",     "nets",
                    "network",       "nic_speed", "nodes",      "only",      "path",      "pattern",
                    "ranks",         "require",   "segment",    "share",     "surplus",   "timeout",
                    "topology",      "uuids",     "view",       "visible",   "wait",      "waive",
                    "without"}
      .at(static_cast<int>(option));
}

std::string as_argument(const Remedy& remedy) {
  using enum Option;
  const bool is_switch = has(std::array{all, all_cores, hip, share, uuids, wait}, remedy.option);
  const bool is_number = remedy.value.find_first_not_of("0123456789.") == std::string::npos;
  return fmt::format("{0}={2}{1}{2}", name_of(remedy.option), is_switch ? "True" : remedy.value,
                     is_number ? "" : "'");
}

Message::Message(std::string text) : std::string(std::move(text)) {}

Message::Message(Remedy remedy) : std::string(as_argument(remedy)), pieces_{std::move(remedy)} {}

Message& Message::operator+=(const Message& more) {
  if (pieces_.empty() && !more.pieces_.empty()) pieces_.emplace_back(std::string(*this));
  if (!pieces_.empty() && more.pieces_.empty()) pieces_.emplace_back(std::string(more));
  pieces_.insert(pieces_.end(), more.pieces_.begin(), more.pieces_.end());
  append(more);
  return *this;
}

std::string Message::worded(Spelling spelling) const {
  if (pieces_.empty()) return *this;
  std::string text;
  for (const auto& piece : pieces_) {
    const Remedy* remedy = std::get_if<Remedy>(&piece);
    text += remedy ? spelling(*remedy) : std::get<std::string>(piece);
  }
  return text;
}

std::vector<std::string> worded(std::span<const Message> messages, Spelling spelling) {
  std::vector<std::string> lines;
  for (const Message& message : messages) lines.push_back(message.worded(spelling));
  return lines;
}

Message fill_in(std::string_view pattern, std::initializer_list<Message> values) {
  Message message;
  for (const Message& value : values) {
    const auto gap = pattern.find("{}");
    message += std::string(pattern.substr(0, gap));
    message += value;
    pattern = pattern.substr(gap + 2);
  }
  return message += std::string(pattern);
}

}  // namespace gputopo
