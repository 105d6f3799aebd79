// `ibnetdiscover -p` has a line for each port, and no far end for one without a cable:
//   SW 19 2 0x00066a00ec002dea 4x QDR - CA 191 1 0x001175000077f23e ( 'leaf1' - 'node182 HCA-1' )

#include "base/text.hpp"
#include "formats/infiniband/subnet.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

using PortWords = std::vector<std::string_view>;

// Of a type, a LID, a port and a GUID.
IbKind kind_of_port(const PortWords& words, std::size_t at) {
  if (words.size() < at + 4 || !parse_int(words[at + 1]) || !parse_int(words[at + 2]) ||
      !words[at + 3].starts_with("0x"))
    return IbKind::unknown;
  if (words[at] == "SW") return IbKind::network_switch;
  return words[at] == "CA" ? IbKind::adapter : words[at] == "RT" ? IbKind::router : IbKind::unknown;
}

bool starts_like_port(std::string_view line) {
  return line.size() > 2 && is_one_of(line[2], " \t") &&
         (line.starts_with("SW") || line.starts_with("CA") || line.starts_with("RT"));
}

void read_port(std::string_view line, Subnet& subnet) {
  constexpr std::size_t far_start = 7;
  const std::size_t first = line.find('\''), last = line.rfind('\'');
  const PortWords words = split_words(line.substr(0, first));
  const std::string_view descriptions =
      first < last ? line.substr(first + 1, last - first - 1) : "";
  const std::size_t middle = descriptions.find("' - '");
  const bool cabled = words.size() > 6 && words[6] == "-";
  if (kind_of_port(words, 0) == IbKind::unknown || first >= last || words.size() < 6 ||
      (cabled &&
       (kind_of_port(words, far_start) == IbKind::unknown || middle == descriptions.npos))) {
    throw InputError(
        "this port's line is broken, cut short or without its plain quotes; save the output of "
        "ibnetdiscover -p again, "
        "whole");
  }
  const auto end_at = [&](std::size_t at, std::string_view description) {
    return Subnet::End{subnet.node(words[at + 3], kind_of_port(words, at), description, at == 0),
                       *parse_int(words[at + 2])};
  };
  const Subnet::End near = end_at(0, cabled ? descriptions.substr(0, middle) : descriptions);
  if (!cabled) return;
  subnet.join(near, end_at(far_start, descriptions.substr(middle + 5)),
              std::string(words[4]).append(words[5]));
}

}  // namespace

bool looks_like_ibnetdiscover_ports(std::string_view text) {
  for (std::size_t at = text.find(" 0x"); at != text.npos;
       at = text.find(" 0x", text.find('\n', at))) {
    const std::size_t start = skip_any(text, " \t>", text.rfind('\n', at) + 1);
    const std::string_view head = text.substr(start, at + 3 - start);
    if (head.size() < 64 && kind_of_port(split_words(head), 0) != IbKind::unknown) return true;
  }
  return false;
}

Cabling read_ibnetdiscover_ports(std::string_view text, const GuidNames& names) {
  Subnet subnet;
  for_each_ib_line(text, [&](std::string_view line) {
    if (starts_like_port(line)) read_port(line, subnet);
  });
  return subnet.cabling(names);
}

}  // namespace gputopo
