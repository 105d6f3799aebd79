#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

/// Text for users whose remedy is an option, which each front end spells in its own way.
namespace gputopo {

/// Something that a caller can give. Each is a flag of the command, and an argument in Python.
enum class Option {
  add,
  after,
  all,
  all_cores,
  among,
  count,
  cpus,
  exclude,
  expect,
  format,
  gpu_model,
  gpus,
  gpus_per_rank,
  graph,
  groups,
  hip,
  host,
  hosts,
  kind,
  layout,
  local_rank,
  measured,
  names,
  nets,
  network,
  nic_speed,
  nodes,
  only,
  path,
  pattern,
  ranks,
  require,
  segment,
  share,
  surplus,
  timeout,
  topology,
  uuids,
  view,
  visible,
  wait,
  waive,
  without,
};

std::string_view name_of(Option option);

struct Remedy {
  Option option = Option::topology;
  std::string value;  ///< Empty where the user must choose it.
};

/// A front end's spelling.
using Spelling = std::string (*)(const Remedy& remedy);

/// `gpu_model=`, `surplus='none'`
std::string as_argument(const Remedy& remedy);

/// As a string, it spells its remedies with as_argument.
class Message : public std::string {
 public:
  Message() = default;
  Message(std::string text);
  Message(const char* text) : Message(std::string(text)) {}
  Message(Remedy remedy);
  Message(Option option) : Message(Remedy{option}) {}

  Message& operator+=(const Message& more);

  std::string worded(Spelling spelling) const;

 private:
  std::vector<std::variant<std::string, Remedy>> pieces_;  // empty if there is no remedy
};

template <std::convertible_to<Message> Left, std::convertible_to<Message> Right>
requires std::same_as<std::decay_t<Left>, Message> || std::same_as<std::decay_t<Right>, Message>
    Message operator+(Left&& left, Right&& right) {
  Message sum = std::forward<Left>(left);
  sum += std::forward<Right>(right);
  return sum;
}

using Messages = std::vector<Message>;

}  // namespace gputopo
