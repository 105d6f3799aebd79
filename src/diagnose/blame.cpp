#include "diagnose/blame.hpp"

#include <queue>
#include <unordered_map>

#include "base/collections.hpp"

namespace gputopo::diagnose {
namespace {

// Picks the likeliest candidate, time after time. What a candidate explains only shrinks, so it is
// brought up to date only when it comes to the top.
class GreedyCover {
 public:
  GreedyCover(const Lineup& lineup, std::vector<Candidate> candidates, std::size_t trials)
      : lineup_(lineup), candidates_(std::move(candidates)), explained_(trials) {
    for (int at = 0; at < count_of(candidates_); ++at) {
      queue_.push(rank_of(at));
      if (kind_of(at) > SuspectKind::socket) continue;
      for (const int trial : candidates_[at].explains) wires_of_[trial].push_back(at);
    }
  }

  std::optional<Pick> next() {
    while (!queue_.empty()) {
      const Rank top = queue_.top();
      queue_.pop();
      const int at = std::get<4>(top);
      if (unexplained(at).empty()) continue;
      if (rank_of(at) == top) return take(at);
      queue_.push(rank_of(at));
    }
    return std::nullopt;
  }

 private:
  using Rank = std::tuple<int, SuspectKind, int, SuspectKind, int>;

  SuspectKind kind_of(int at) const { return lineup_.part(candidates_[at].id).kind; }

  // Among parts that explain as much, a wire before a pair or a GPU, and then the least used.
  Rank rank_of(int at) const {
    const Candidate& each = candidates_[at];
    return {-count_of(each.explains),
            std::clamp(kind_of(at), SuspectKind::socket, SuspectKind::host), each.users,
            kind_of(at), at};
  }

  const std::vector<int>& unexplained(int at) {
    std::vector<int>& trials = candidates_[at].explains;
    std::erase_if(trials, [&](int trial) { return explained_[trial]; });
    return trials;
  }

  Pick take(int at) {
    const Candidate& best = candidates_[at];
    Pick pick{best.id, best.explains};
    for (const int other : wires_of_[best.explains.front()]) {
      if (other != at && candidates_[other].users == best.users &&
          unexplained(other) == best.explains) {
        pick.lookalikes.push_back(candidates_[other].id);
      }
    }
    for (const int trial : best.explains) explained_[trial] = true;
    return pick;
  }

  const Lineup& lineup_;
  std::vector<Candidate> candidates_;
  std::priority_queue<Rank, std::vector<Rank>, std::greater<>> queue_;
  std::unordered_map<int, std::vector<int>> wires_of_;
  std::vector<bool> explained_;
};

}  // namespace

int Lineup::add(const Suspect& part) {
  const auto [entry, is_new] = ids_.try_emplace({part.kind, part.key}, count_of(parts_));
  if (is_new) parts_.push_back({part});
  return entry->second;
}

// A link is cleared by a good copy that crossed it faster than any bad one. A slower good copy
// says nothing, since another hop may have limited it. Uplinks are slow only under load, so their
// good runs say less than those of other parts.
bool Lineup::is_cleared(SuspectKind kind, const std::vector<int>& uses) const {
  const auto bad = std::ranges::count_if(uses, [&](int trial) { return trials_[trial].bad; });
  if (kind == SuspectKind::switch_uplinks) return 5 * bad < 2 * std::ssize(uses);
  if (kind >= SuspectKind::endpoint) return 4 * bad < 3 * std::ssize(uses);
  double fastest_bad = 0;
  for (const int trial : uses) {
    if (trials_[trial].bad) fastest_bad = std::max(fastest_bad, trials_[trial].speed);
  }
  return std::ranges::any_of(uses, [&](int trial) {
    return !trials_[trial].bad && trials_[trial].speed > 1.25 * fastest_bad;
  });
}

std::vector<Candidate> Lineup::uncleared() const {
  std::vector<Candidate> found;
  for (const auto& [key, id] : ids_) {
    Candidate each{id, parts_[id].charged};
    for (const auto& [group, uses] : parts_[id].uses) {
      each.users += count_of(uses);
      if (is_cleared(key.first, uses)) continue;
      append(each.explains, those_that(uses, [&](int trial) { return trials_[trial].bad; }));
    }
    each.explains = sorted_unique(std::move(each.explains));
    if (!each.explains.empty()) found.push_back(std::move(each));
  }
  return found;
}

std::vector<Pick> Lineup::cover(std::vector<Candidate> candidates) const {
  GreedyCover cover(*this, std::move(candidates), trials_.size());
  std::vector<Pick> picks;
  while (auto pick = cover.next()) picks.push_back(std::move(*pick));
  return picks;
}

}  // namespace gputopo::diagnose
