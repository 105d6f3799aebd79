#include "plan/select/splits.hpp"

#include <bitset>
#include <span>

namespace gputopo {
namespace {

constexpr int most_candidates = 128;
constexpr double most_subsets = 2e7;
constexpr int most_listed = 200'000;

using Mask = std::bitset<most_candidates>;

struct Listed {
  Mask mask;
  double score;
  int rank;  // in dictionary order
};
using List = std::vector<Listed>;

// Every group whose score is at least a floor.
class Listing {
 public:
  Listing(const SearchSpace& space, bool by_mean, double floor)
      : space_(space),
        by_mean_(by_mean),
        pairs_(by_mean ? space.size * (space.size - 1) / 2.0 : 1),
        floor_(floor * pairs_),
        to_members_(space.size, std::vector<double>(space.weights.size(), nothing())) {
    extend(0, nothing());
  }

  bool complete() const { return count_of(groups) <= most_listed; }
  std::span<const int> members(const Listed& group) const {
    const std::size_t size = space_.size;
    return {&members_[group.rank * size], size};
  }

  List groups;

 private:
  double nothing() const { return by_mean_ ? 0 : unlimited; }
  double combine(double a, double b) const { return by_mean_ ? a + b : std::min(a, b); }

  void extend(int first, double value) {
    const int depth = count_of(path_);
    const int count = space_.weights.size();
    const auto& to_members = to_members_[depth];
    for (int next = first; next + space_.size - depth <= count && complete(); ++next) {
      const double with_next = combine(value, to_members[next]);
      const bool last = depth + 1 == space_.size;
      if ((last || !by_mean_) && with_next < floor_) continue;
      path_.push_back(next);
      if (last) {
        record(with_next / pairs_);
      } else {
        for (int other = next + 1; other < count; ++other) {
          to_members_[depth + 1][other] = combine(to_members[other], space_.weights(next, other));
        }
        extend(next + 1, with_next);
      }
      path_.pop_back();
    }
  }

  void record(double score) {
    Listed& group = groups.emplace_back(Listed{{}, score, count_of(groups)});
    for (const int member : path_) group.mask[member] = true;
    members_.insert(members_.end(), path_.begin(), path_.end());
  }

  const SearchSpace& space_;
  bool by_mean_;
  double pairs_;
  double floor_;
  std::vector<std::vector<double>> to_members_;  // by depth and candidate
  std::vector<int> path_;
  std::vector<int> members_;  // of all the groups, one after another
};

// Finds disjoint groups in a list. It branches on the candidate that the fewest groups hold.
class Fitter {
 public:
  Fitter(const SearchSpace& space, const Listing& listing)
      : space_(space), listing_(listing), lists_(space.groups + 1) {}

  // `wanted` groups of `list` that avoid `used` and hold all the other required candidates.
  std::optional<List> fit(std::span<const Listed> list, int wanted, const Mask& used) {
    Mask required;
    for (int id = 0; id < count_of(space_.required); ++id) required[id] = space_.required[id] != 0;
    found_.clear();
    if (!fit_rest(list, wanted, used, required)) return std::nullopt;
    return found_;
  }

  bool out_of_steps() const { return steps_ > space_.step_limit; }

 private:
  bool fit_rest(std::span<const Listed> offered, int wanted, const Mask& used, Mask required) {
    required &= ~used;
    if (wanted == 0) return required.none();
    List& list = lists_[wanted];
    list.clear();
    for (const Listed& group : offered) {
      if ((group.mask & used).none()) list.push_back(group);
    }
    steps_ += 4 * std::ssize(offered);
    while (const auto branch = scarcest(list, wanted, required)) {
      for (const Listed& group : list) {
        if (!group.mask[branch->id]) continue;
        if (out_of_steps()) return false;
        found_.push_back(group);
        if (fit_rest(list, wanted - 1, group.mask, required)) return true;
        found_.pop_back();
      }
      if (!branch->may_be_left) break;
      std::erase_if(list, [&](const Listed& group) { return group.mask[branch->id]; });
    }
    return false;
  }

  struct Branch {
    int id;
    bool may_be_left;
  };

  std::optional<Branch> scarcest(const List& list, int wanted, const Mask& required) {
    holders_.assign(space_.weights.size(), 0);
    for (const Listed& group : list) {
      for (const int member : listing_.members(group)) ++holders_[member];
    }
    steps_ += 50 + 3 * std::ssize(holders_) + (4 + space_.size) * std::ssize(list);
    const int slots = wanted * space_.size;
    const auto spare = std::ssize(holders_) - std::ranges::count(holders_, 0) - slots;
    if (spare < 0 || static_cast<int>(required.count()) > slots) return std::nullopt;
    const bool only_required = spare > 0 && required.any();
    int best = -1;
    for (int id = 0; id < count_of(holders_); ++id) {
      if (!required[id] && (only_required || holders_[id] == 0)) continue;
      if (best < 0 || holders_[id] < holders_[best]) best = id;
    }
    return Branch{best, spare > 0 && !only_required};
  }

  const SearchSpace& space_;
  const Listing& listing_;
  std::vector<List> lists_;  // by the number of groups still wanted
  std::vector<int> holders_;
  List found_;
  std::int64_t steps_ = 0;
};

double weakest_score(const List& groups) {
  return std::ranges::min(groups, {}, &Listed::score).score;
}

// The groups above a score, in a list that is sorted by falling score.
std::span<const Listed> scoring_above(const List& list, double score) {
  return {list.begin(),
          std::ranges::partition_point(list, [&](const Listed& one) { return one.score > score; })};
}

// Of the splits that `list` allows, the first in dictionary order. `split` is one of them.
List first_split(Fitter& fitter, List list, List split) {
  std::ranges::sort(list, {}, &Listed::rank);
  std::ranges::sort(split, {}, &Listed::rank);
  Mask used;
  for (int settled = 0; settled < count_of(split); ++settled) {
    for (auto group = list.begin(); group->rank < split[settled].rank; ++group) {
      if (fitter.out_of_steps()) return split;
      auto rest =
          fitter.fit({group + 1, list.end()}, count_of(split) - settled - 1, used | group->mask);
      if (!rest) continue;
      std::ranges::sort(*rest, {}, &Listed::rank);
      split[settled] = *group;
      std::ranges::copy(*rest, split.begin() + settled + 1);
    }
    used |= split[settled].mask;
    std::erase_if(list, [&](const Listed& group) { return (group.mask & used).any(); });
  }
  return split;
}

// The score at which the groups so far, best first, hold enough candidates for a split.
double split_ceiling(const SearchSpace& space, const List& list) {
  Mask held;
  for (const Listed& group : list) {
    held |= group.mask;
    if (static_cast<int>(held.count()) >= space.size * space.groups) return group.score;
  }
  return list.back().score;
}

bool can_be_listed(const SearchSpace& space) {
  double subsets = 1;
  for (int i = 0; i < space.size; ++i) subsets *= (space.weights.size() - i) / (i + 1.0);
  return space.weights.size() <= most_candidates && subsets <= most_subsets;
}

}  // namespace

std::optional<SearchResult> best_split(const SearchSpace& space, bool by_mean,
                                       const Groups& seeds) {
  if (!can_be_listed(space)) return std::nullopt;
  const double floor = weakest_pair_score(space, seeds, by_mean);
  const Listing listing(space, by_mean, floor * (1 - tie_margin));
  if (!listing.complete()) return std::nullopt;

  List list = listing.groups;
  List split;
  for (const Listed& group : list) {
    const auto is_it = [&](const auto& seed) {
      return std::ranges::equal(seed, listing.members(group));
    };
    if (std::ranges::any_of(seeds, is_it)) split.push_back(group);
  }
  std::ranges::sort(list, [](const Listed& a, const Listed& b) {
    return a.score != b.score ? a.score > b.score : a.rank < b.rank;
  });
  Fitter fitter(space, listing);
  while (auto better = fitter.fit(scoring_above(list, weakest_score(split) * (1 + tie_margin)),
                                  space.groups, {})) {
    split = std::move(*better);
  }
  SearchResult result;
  if (fitter.out_of_steps()) result.open = Merit{.score = split_ceiling(space, list)};
  const double least = weakest_score(split) * (1 - tie_margin);
  std::erase_if(list, [&](const Listed& group) { return group.score < least; });
  split = first_split(fitter, std::move(list), std::move(split));
  for (const Listed& group : split) {
    result.groups.emplace_back(listing.members(group).begin(), listing.members(group).end());
    result.merits.push_back({.score = group.score});
  }
  result.weakest.score = weakest_score(split);
  return result;
}

}  // namespace gputopo
