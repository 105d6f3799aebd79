#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "formats/infiniband/infiniband.hpp"

namespace gputopo {

enum class IbKind { unknown, adapter, network_switch, router };

/// Takes `0x2c9`, `H-00000000000002c9` and `0000:0000:0000:02c9`.
std::optional<std::uint64_t> parse_guid(std::string_view word);

/// Gathers what both forms of ibnetdiscover list. It keeps views of their text.
class Subnet {
 public:
  struct End {
    int node = 0;
    int port = 0;
    std::uint64_t guid = 0;  ///< The port's own, if the line gives it.
  };

  /// The node with this id. `listed` says that the text has its own ports.
  int node(std::string_view id, IbKind kind, std::string_view description, bool listed);
  /// Either end may list a cable. Throws InputError if a port has two.
  void join(End a, End b, std::string_view rate);

  Cabling cabling(const GuidNames& names) const;

 private:
  struct Node {
    std::string_view id, description;
    IbKind kind = IbKind::unknown;
    bool listed = false;
  };
  struct Wire {
    End a, b;
    CableRate rate;
  };
  class Builder;

  std::vector<Node> nodes_;
  std::vector<Wire> wires_;
  std::unordered_map<std::string_view, int> by_id_;
  std::unordered_map<std::int64_t, int> wire_at_;  // by node and port
};

/// Calls `read` with each line, less its indent and any marks of a quotation. Its complaints gain
/// the line's number.
void for_each_ib_line(std::string_view text, const std::function<void(std::string_view)>& read);

}  // namespace gputopo
