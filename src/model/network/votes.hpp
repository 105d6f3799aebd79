#pragma once

#include <algorithm>
#include <map>

namespace gputopo {

/// The key with the most votes, and of equals the highest. There must be one.
template <typename Key, typename Count>
const Key& winner_of(const std::map<Key, Count>& votes) {
  return std::max_element(votes.rbegin(), votes.rend(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

}  // namespace gputopo
