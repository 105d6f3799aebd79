#pragma once

#include <algorithm>
#include <vector>

namespace gputopo::test {

/// In dictionary order.
inline std::vector<std::vector<int>> subsets(const std::vector<int>& all, int size) {
  std::vector<char> chosen(all.size());
  std::fill_n(chosen.begin(), size, 1);
  std::vector<std::vector<int>> result;
  do {
    std::vector<int>& subset = result.emplace_back();
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (chosen[i] != 0) subset.push_back(all[i]);
    }
  } while (std::ranges::prev_permutation(chosen).found);
  return result;
}

}  // namespace gputopo::test
