#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "gputopo/network.hpp"

namespace gputopo {

/// Where our files put the hosts of unknown place.
inline constexpr std::string_view no_place = "unknown";

/// Whether generators give this name to a group that says nothing of nearness.
bool means_no_place(std::string_view name);

/// Gathers what a scheduler says is below what. It throws InputError past a limit.
class Hierarchy {
 public:
  /// Its position, also if it is there already.
  int add_host(const std::string& name);
  /// Always a new one.
  int add_switch(std::string_view name);
  /// Gives the host no port if the leaf's name means no place.
  void place(int host, int leaf);
  void join(int child, int parent);

  Cabling cabling;

 private:
  std::unordered_map<std::string, int> hosts_;
};

}  // namespace gputopo
