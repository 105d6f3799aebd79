// Only the few candidates with flawed pairs need a search. The others fill the room that is left.

#include "plan/select/ports.hpp"

#include <functional>
#include <numeric>

namespace gputopo {
namespace {

/// Seats a pool of candidates in the groups, with the fewest faulty pairs.
class Seating {
 public:
  /// The pool has the best port first. No group may hold a doubt whose share is `shunned` or less.
  Seating(const SearchSpace& space, const FlawTable& flaws, std::vector<int> pool, double shunned)
      : space_(space),
        flaws_(flaws),
        pool_(std::move(pool)),
        shunned_(shunned),
        groups_(space.groups),
        spare_(count_of(pool_) - space.size * space.groups),
        open_seats_(space.size * space.groups -
                    static_cast<int>(std::ranges::count(space.required, 1))) {
    for (int rank = 0; rank < count_of(pool_); ++rank) {
      const auto clashes = [&](int other) { return flaws.share(pool_[rank], other) <= shunned; };
      if (std::ranges::any_of(pool_, clashes)) awkward_.push_back(rank);
    }
  }

  /// Looks for groups with at most `most` faults, and then for fewer, down to `enough`. It takes
  /// from `steps`, and stops when none are left. The pool may be too small, or lack a required one.
  std::optional<Groups> find(int most, int enough, std::int64_t& steps) {
    const auto is_required = [&](int one) { return space_.required[one] != 0; };
    const auto optional = count_of(pool_) - std::ranges::count_if(pool_, is_required);
    if (spare_ < 0 || optional - spare_ != open_seats_) return std::nullopt;
    most_ = most;
    enough_ = enough;
    steps_ = steps;
    seat(0, 0);
    steps = steps_;
    if (!best_) return std::nullopt;
    return filled(std::move(*best_));
  }

  int faults() const { return most_ + 1; }

 private:
  bool is_over() const { return steps_ < 0 || (best_ && most_ < enough_); }

  // More than `most_` if it may not join.
  int faults_beside(int candidate, const std::vector<int>& group) {
    steps_ -= 4 + count_of(group);
    int faults = 0;
    for (const int member : group) {
      const double share = flaws_.share(candidate, member);
      if (share > 0 && share <= shunned_) return most_ + 1;
      faults += share == 0 ? 1 : 0;
    }
    return faults;
  }

  void seat(int next, int faults) {
    if (next == count_of(awkward_)) {
      best_ = groups_;
      most_ = faults - 1;
      return;
    }
    const int candidate = pool_[awkward_[next]];
    const int optional = space_.required[candidate] == 0 ? 1 : 0;
    // Seats that add no fault come first, so that the first answer is already a good one.
    for (const bool clean : {true, false}) {
      if (open_seats_ >= optional) {
        open_seats_ -= optional;
        try_groups(next, faults, clean);
        open_seats_ += optional;
      }
      if (!clean || optional == 0 || spare_ == 0 || faults > most_ || is_over()) continue;
      --spare_;
      seat(next + 1, faults);
      ++spare_;
    }
  }

  // It starts with the group that a plain sort would give.
  void try_groups(int next, int faults, bool clean) {
    const int candidate = pool_[awkward_[next]];
    bool tried_empty = false;
    for (int turn = 0; turn < space_.groups && !is_over(); ++turn) {
      auto& group = groups_[(awkward_[next] / space_.size + turn) % space_.groups];
      if (count_of(group) == space_.size || (group.empty() && tried_empty)) continue;
      tried_empty = tried_empty || group.empty();
      const int added = faults_beside(candidate, group);
      if ((added == 0) != clean || faults + added > most_) continue;
      group.push_back(candidate);
      seat(next + 1, faults + added);
      group.pop_back();
    }
  }

  Groups filled(Groups groups) const {
    int open = open_seats_;
    for (const auto& group : groups) {
      for (const int member : group) open -= space_.required[member] == 0 ? 1 : 0;
    }
    auto group = groups.begin();
    for (int rank = 0; rank < count_of(pool_); ++rank) {
      if (has(awkward_, rank) || (space_.required[pool_[rank]] == 0 && open-- <= 0)) continue;
      while (count_of(*group) == space_.size) ++group;
      group->push_back(pool_[rank]);
    }
    for (auto& each : groups) std::ranges::sort(each);
    std::ranges::sort(groups);
    return groups;
  }

  const SearchSpace& space_;
  const FlawTable& flaws_;
  std::vector<int> pool_;
  double shunned_;
  std::vector<int> awkward_;  // positions in the pool of those with a flawed pair
  Groups groups_;
  int spare_;       // how many more may be left out
  int open_seats_;  // for those that are not required
  int most_ = 0;
  int enough_ = 0;
  std::int64_t steps_ = 0;
  std::optional<Groups> best_;
};

class PortSearch {
 public:
  PortSearch(const SearchSpace& space, const std::vector<double>& ports, const FlawTable& flaws)
      : space_(space), ports_(ports), flaws_(flaws), ranked_(ports.size()) {
    std::iota(ranked_.begin(), ranked_.end(), 0);
    std::ranges::stable_sort(ranked_, std::greater<>(), [&](int one) { return ports[one]; });
    double highest = ports[ranked_[space.size * space.groups - 1]];
    for (const int one : ranked_) {
      if (space.required[one] != 0) highest = std::min(highest, ports[one]);
    }
    for (const double port : sorted_unique(ports)) {
      if (port > 0 && port <= highest) levels_.push_back(port);
    }
  }

  std::optional<PortChoice> run() {
    constexpr std::int64_t steps_for_doubts = 1'000'000;
    if (levels_.empty()) return std::nullopt;
    const int candidates = count_of(ranked_);
    // The first seating takes no step back, and must be reached.
    std::int64_t steps = space_.step_limit / 8 + std::int64_t{16} * candidates * candidates;
    Seating widest(space_, flaws_, pool_from(levels_.front(), 0), 0);
    auto groups = widest.find(candidates * candidates, 0, steps);
    if (!groups) return std::nullopt;
    faults_ = widest.faults();
    PortChoice best = highest(0, 0, steps).value_or(PortChoice{*groups, levels_.front()});
    bool proven = steps >= 0;
    // A choice is ranked by its least share, so shunning one doubt lifts it to the next.
    const auto& doubts = flaws_.doubts();
    double bar = best.weakest_port * (doubts.empty() ? 1 : doubts.front());
    for (std::size_t at = 0; at < doubts.size(); ++at) {
      const double share = at + 1 < doubts.size() ? doubts[at + 1] : 1;
      steps = steps_for_doubts;
      if (auto surer = highest(doubts[at], bar / share, steps)) {
        best = std::move(*surer);
        bar = best.weakest_port * share;
      }
      proven = proven && steps >= 0;
    }
    best.faults = faults_;
    if (!proven) best.open = levels_.back();
    return best;
  }

 private:
  // It leaves out those whose doubts alone would keep them from filling a group.
  std::vector<int> pool_from(double level, double shunned) const {
    const auto pool = those_that(ranked_, [&](int one) { return ports_[one] >= level; });
    return those_that(pool, [&](int one) {
      return std::ranges::count_if(pool, [&](int other) {
               return flaws_.share(one, other) == 0 || flaws_.share(one, other) > shunned;
             }) >= space_.size;
    });
  }

  // Bisects for the highest level, from `least` up, whose pool needs no more faults.
  std::optional<PortChoice> highest(double shunned, double least, std::int64_t& steps) const {
    std::optional<PortChoice> best;
    auto low = std::ranges::lower_bound(levels_, least);
    for (auto high = levels_.end(); low < high;) {
      const auto level = low + (high - low) / 2;
      Seating seating(space_, flaws_, pool_from(*level, shunned), shunned);
      if (auto groups = seating.find(faults_, faults_, steps)) {
        best = {std::move(*groups), *level};
        low = level + 1;
      } else {
        high = level;
      }
    }
    return best;
  }

  const SearchSpace& space_;
  const std::vector<double>& ports_;
  const FlawTable& flaws_;
  std::vector<int> ranked_;     // the best port first
  std::vector<double> levels_;  // what the weakest port could be, ascending
  int faults_ = 0;
};

}  // namespace

std::optional<PortChoice> choose_by_ports(const SearchSpace& space,
                                          const std::vector<double>& ports,
                                          const FlawTable& flaws) {
  return PortSearch(space, ports, flaws).run();
}

}  // namespace gputopo
