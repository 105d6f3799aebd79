#include "plan/select/flaw_table.hpp"

#include <map>

#include "plan/measured/flaws.hpp"

namespace gputopo {

FlawTable::FlawTable(const Topology& topology, const Job& candidates, int group_size)
    : shares_(count_of(candidates), 1.0), flawed_with_(candidates.size()) {
  std::map<int, int> position;
  for (int one = 0; one < count_of(candidates); ++one) position[candidates[one]->index] = one;
  const auto mark = [&](int a, int b, double share) {
    if (a == b || share >= shares_(a, b)) return;
    if (shares_(a, b) == 1) flawed_with_[std::min(a, b)].push_back(std::max(a, b));
    shares_(a, b) = shares_(b, a) = share;
    if (share > 0 && !has(doubts_, share)) doubts_.push_back(share);
  };
  for (const MeasuredFlaw& flaw : flaws_for(topology, group_size)) {
    if (!position.contains(flaw.a) || !position.contains(flaw.b)) continue;
    const double share = share_kept(flaw.kind, group_size);
    mark(position[flaw.a], position[flaw.b], share);
    if (flaw.kind != FlawKind::unmeasured) continue;
    for (int other = 0; other < count_of(candidates); ++other) mark(position[flaw.a], other, share);
  }
  std::ranges::sort(doubts_);
}

bool FlawTable::alike(int a, int b) const { return rows_agree(shares_, a, b); }

FlawTable::Toll FlawTable::toll_of(const std::vector<int>& group) const {
  Toll toll;
  for (const int a : group) {
    for (const int b : flawed_with_[a]) {
      if (!std::ranges::binary_search(group, b)) continue;
      if (shares_(a, b) == 0) {
        ++toll.faults;
      } else {
        toll.share = std::min(toll.share, shares_(a, b));
      }
    }
  }
  return toll;
}

}  // namespace gputopo
