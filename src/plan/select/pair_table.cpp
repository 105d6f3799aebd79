#include "plan/select/pair_table.hpp"

#include <numeric>

namespace gputopo {

PairTable::PairTable(const Topology& topology, Job gpus)
    : candidates(std::move(gpus)),
      peak(count_of(candidates)),
      kind(count_of(candidates)),
      island(candidates.size()) {
  std::iota(island.begin(), island.end(), 0);
  for (int a = 0; a < count_of(candidates); ++a) {
    for (int b = a + 1; b < count_of(candidates); ++b) {
      const Route route = topology.route(*candidates[a], *candidates[b]);
      peak(a, b) = peak(b, a) = route.peak ? route.peak->gbps : 0;
      kind(a, b) = kind(b, a) = route.kind;
      if (route.on_fabric() && island[a] != island[b]) {
        const auto [low, high] = std::minmax({island[a], island[b]});
        std::ranges::replace(island, high, low);
      }
    }
  }
}

double PairTable::nearness(int a, int b) const {
  const int distance = std::max(0, static_cast<int>(kind(a, b)) - static_cast<int>(PathKind::pix));
  return peak(a, b) * (1 - 1e-8 * distance);
}

std::vector<int> find_twins(const Square<double>& weights,
                            const std::function<bool(int, int)>& alike) {
  std::vector<int> twins(weights.size(), -1);
  for (int candidate = 1; candidate < weights.size(); ++candidate) {
    for (int earlier = candidate - 1; earlier >= 0 && twins[candidate] < 0; --earlier) {
      if (rows_agree(weights, earlier, candidate) && alike(earlier, candidate))
        twins[candidate] = earlier;
    }
  }
  return twins;
}

}  // namespace gputopo
