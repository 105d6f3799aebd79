#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "base/collections.hpp"

/// Branch and bound over disjoint groups of candidates, which are numbered from 0 in order of GPU
/// index. It knows nothing of topologies: a Judge says what a group is worth.
namespace gputopo {

inline constexpr double unlimited = std::numeric_limits<double>::infinity();
/// Scores that differ by less than this share are equal.
inline constexpr double tie_margin = 1e-9;

/// What a group is worth. Fewer faults count first, and then the other fields in this order.
struct Merit {
  static constexpr int unusable = 99;

  int tier = 0;  ///< Lower is better.
  double score = unlimited;
  double indirect_hops = 0;  ///< Lower is better.
  double mean = 0;
  int faults = 0;  ///< Its faulty pairs.
};

/// Positive if `a` is better, and 0 if they differ by no more than rounding.
int compare(const Merit& a, const Merit& b);

/// What a group has to reach to be of use.
struct Bar {
  Merit merit{Merit::unusable};
  bool tie_clears = false;  ///< The holder may have higher indices than what is still to come.

  bool cleared_by(const Merit& other) const {
    return other.tier != Merit::unusable && compare(other, merit) >= (tie_clears ? 0 : 1);
  }
};

/// A group in the making. Its other members will be free candidates from `next` on.
struct Pick {
  std::vector<int> members;
  int missing = 0;
  int next = 0;
  double pair_sum = 0;
  double weakest_pair = unlimited;
  std::vector<double> sum_to;      ///< By candidate: its weights to the members, added up.
  std::vector<double> weakest_to;  ///< By candidate: the least of them.
};

class Judge {
 public:
  virtual ~Judge() = default;

  /// No way to finish the group is worth more.
  virtual Merit ceiling(const Pick& pick, const std::vector<char>& taken) = 0;
  /// The worth of a finished group, given its ceiling. Once it is plain that the group misses the
  /// bar, any merit that misses it will do.
  virtual Merit rate(const std::vector<int>& /*group*/, const Merit& ceiling, const Bar& /*bar*/) {
    return ceiling;
  }

  std::int64_t steps = 0;  ///< The work of both the judge and the search.
};

struct SearchSpace {
  Square<double> weights;  ///< Symmetric, with 0 on the diagonal.
  int size = 0;            ///< Of each group, at least 2.
  int groups = 1;
  std::vector<char> required;
  /// By candidate: the nearest earlier one that it can stand in for in every way, or -1.
  std::vector<int> twin;
  std::int64_t step_limit = 0;
  /// By candidate, if not empty: it is known to be in no best choice, and nor are its twins.
  std::vector<char> barred;
};

using Groups = std::vector<std::vector<int>>;

struct SearchResult {
  Groups groups;              ///< Empty if none is usable.
  std::vector<Merit> merits;  ///< Beside `groups`.
  Merit weakest;
  std::optional<Merit> open;  ///< If the search stopped early, what it might still have found.
};

/// The mean or the least of a group's weights.
double pair_score(const SearchSpace& space, const std::vector<int>& group, bool by_mean);
/// That of the weakest of several groups.
double weakest_pair_score(const SearchSpace& space, const Groups& groups, bool by_mean);

/// `seeds` gives any valid groups, which set the first bar.
SearchResult search_groups(const SearchSpace& space, Judge& judge,
                           const std::function<Groups()>& seeds);

/// Takes groups, and a ceiling for each.
using GroupVisitor = std::function<void(const Groups&, const std::vector<Merit>&)>;
/// Visits every choice whose ceilings all reach `least`, twins taken in order, until the steps run
/// out.
void visit_groups(const SearchSpace& space, Judge& judge, const Merit& least,
                  const GroupVisitor& visit);

}  // namespace gputopo
