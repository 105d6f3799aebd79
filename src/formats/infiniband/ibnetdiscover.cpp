// A record for each node, with a line for each of its cables:
//   Switch 65 "S-2c5e..40"  # "MF0;leaf1:MQM9700/U1" enhanced port 0 lid 73 lmc 0
//   [1] "H-e09d..d8"[1](e09d..d8)  # "node1 mlx5_5" lid 647 4xNDR

#include "base/text.hpp"
#include "formats/infiniband/subnet.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

// A description may hold any mark, so it runs from the first quote after the id to the last.
struct RecordLine {
  std::string_view before_id, id, after_id, description, last;
  bool is_whole = false;

  explicit RecordLine(std::string_view line) {
    const std::size_t open = line.find('"'), close = line.find('"', open + 1);
    if (close == line.npos) return;
    before_id = line.substr(0, open);
    id = line.substr(open + 1, close - open - 1);
    const std::size_t first = line.find('"', close + 1), final = line.rfind('"');
    after_id = line.substr(close + 1, first - close - 1);
    is_whole = first < final;
    if (!is_whole) return;
    description = line.substr(first + 1, final - first - 1);
    last = line.substr(final + 1);
  }
};

// A terminal capture may have lost the tab after the word.
IbKind kind_of_record(std::string_view line) {
  for (const auto& [word, kind] :
       {std::pair<std::string_view, IbKind>{"Switch", IbKind::network_switch},
        {"Ca", IbKind::adapter},
        {"Rt", IbKind::router}}) {
    if (!line.starts_with(word)) continue;
    const std::size_t quote = line.find('"');
    if (quote != line.npos && parse_int(line.substr(word.size(), quote - word.size()))) return kind;
  }
  return IbKind::unknown;
}

std::string_view inside(std::string_view text, char open, char close) {
  const std::size_t start = text.find(open), end = text.find(close, start);
  return end == text.npos ? "" : text.substr(start + 1, end - start - 1);
}

// Such as `[1](e09d..d8)` or `[13][ext 6]`.
Subnet::End end_in(std::string_view text, int node) {
  text = text.substr(0, text.find('#'));
  return {node, parse_int(inside(text, '[', ']')).value_or(-1),
          parse_unsigned(inside(text, '(', ')'), 16).value_or(0)};
}

void read_cable(std::string_view text, int node, Subnet& subnet) {
  const RecordLine line(text);
  const auto tail = split_words(line.last);
  const IbKind kind = line.id.starts_with("S-")   ? IbKind::network_switch
                      : line.id.starts_with("R-") ? IbKind::router
                                                  : IbKind::adapter;
  const Subnet::End near = end_in(line.before_id, node);
  const Subnet::End far =
      end_in(line.after_id, subnet.node(line.id, kind, line.description, false));
  if (!line.is_whole || near.port < 0 || far.port < 0 || tail.size() < 2)
    throw InputError(
        "this port's line is broken or cut short; save the output of ibnetdiscover again, whole");
  if (node < 0)
    throw InputError(
        "a port comes before the line of its switch or card; give the output from its start");
  subnet.join(near, far, tail.size() > 2 ? tail[2] : "");
}

bool is_cable_line(std::string_view line) {
  const std::size_t end = skip_any(line, decimal_digits, 1);
  return line.starts_with('[') && end > 1 && (end == line.size() || line[end] == ']');
}

}  // namespace

bool looks_like_ibnetdiscover(std::string_view text) {
  for (const std::string_view mark : {"\"S-", "\"H-"}) {
    for (std::size_t at = text.find(mark); at != text.npos;
         at = text.find(mark, text.find('\n', at))) {
      const std::size_t start = skip_any(text, " \t>", text.rfind('\n', at) + 1);
      if (kind_of_record(text.substr(start, at + 1 - start)) != IbKind::unknown) return true;
    }
  }
  return false;
}

Cabling read_ibnetdiscover(std::string_view text, const GuidNames& names) {
  Subnet subnet;
  int node = -1;
  for_each_ib_line(text, [&](std::string_view line) {
    if (is_cable_line(line)) return read_cable(line, node, subnet);
    const IbKind kind = kind_of_record(line);
    if (kind == IbKind::unknown) return;
    const RecordLine record(line);
    if (!record.is_whole)
      throw InputError(
          "this line lacks its description; save the output of ibnetdiscover again, whole");
    node = subnet.node(record.id, kind, record.description, true);
  });
  return subnet.cabling(names);
}

}  // namespace gputopo
