// A knapsack over the tree of domains. Each domain offers, for each size that it could supply, the
// cheapest way to do so, and a parent combines its children's offers one child at a time.

#include "plan/hosts/fewest_domains.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "base/collections.hpp"

namespace gputopo {
namespace {

/// The domains taken in each tier, as the digits of one number, with the widest tier first.
__extension__ using Counts = unsigned __int128;

struct Offer {
  Counts counts = 0;
  std::int64_t spread = 0;  ///< The free hosts of all its domains, each tier anew.
  int size = 0;
  int children = 0;
  int trail = -1;  ///< Its leaves.
  int more = -1;   ///< Further ones, until the offer is kept.
};

enum class Fit {
  tightest,  ///< Offers of equal counts are kept at every size.
  any,       ///< Only the largest of them is, which leaves far fewer.
};

class Knapsack {
 public:
  Knapsack(std::vector<Counts> digits, int wanted, Fit fit, std::int64_t steps)
      : digits_(std::move(digits)), wanted_(wanted), fit_(fit), steps_(steps) {}

  /// Nothing if the steps run out.
  std::optional<std::vector<int>> solve(const Room& root) {
    scratch_.resize(root.size + 1, {.size = -1});
    const std::vector<Offer> offers = offers_of(root, 0, wanted_);
    if (steps_ < 0) return std::nullopt;
    const auto merit = [](const Offer& offer) {
      return std::tuple(offer.counts, offer.size, offer.spread);
    };
    std::vector<int> leaves;
    for (std::vector<int> open{std::ranges::min(offers, {}, merit).trail}; !open.empty();) {
      const auto [first, second] = trails_[open.back()];
      open.pop_back();
      if (first < 0) leaves.push_back(second);
      if (first >= 0) open.insert(open.end(), {first, second});
    }
    return leaves;
  }

 private:
  int trail_of(int first, int second) {
    steps_ -= 16;
    trails_.emplace_back(first, second);
    return count_of(trails_) - 1;
  }

  int joined(int first, int second) {
    return first < 0 || second < 0 ? std::max(first, second) : trail_of(first, second);
  }

  // Those of at least `least`, by ascending size.
  std::vector<Offer> offers_of(const Room& room, int depth, int least) {
    std::vector<Offer> offers =
        room.leaf >= 0 ? std::vector<Offer>{{.size = room.size, .trail = trail_of(-1, room.leaf)}}
                       : combined(room.children, depth + 1, least);
    std::erase_if(offers, [&](const Offer& offer) { return offer.size < std::max(least, 1); });
    for (Offer& offer : offers) {
      offer.counts += digits_[depth];
      offer.spread += room.hosts;
    }
    return offers;
  }

  // No more children are worth taking than the largest ones that would hold the whole job.
  std::vector<Offer> combined(const std::vector<Room>& children, int depth, int least) {
    std::vector<int> sums{0};
    for (const Room& child : children) sums.push_back(sums.back() + child.size);
    const int count = count_of(children);
    const int most =
        std::min(count, static_cast<int>(std::ranges::lower_bound(sums, wanted_) - sums.begin()));
    if (fit_ == Fit::any && children.front().leaf >= 0)
      return largest_leaves(children, depth, most);
    std::vector<Offer> offers{{}};
    for (int at = 0, alike = 0; at < count && steps_ >= 0; ++at) {
      // A child stands in for a like one before it, so it is taken only with all of those.
      alike = at > 0 && children[at].shape == children[at - 1].shape ? alike + 1 : 1;
      if (at >= most && (alike > most || sums[most - alike] + alike * children[at].size < least))
        continue;
      const int others = at < most ? sums[most] - children[at].size : sums[most - 1];
      const auto needs = [&](int taken) {
        return least - (sums[std::min(count, at + 1 + most - taken)] - sums[at + 1]);
      };
      offers = with_child(offers, offers_of(children[at], depth, least - others), most, needs);
    }
    return offers;
  }

  std::vector<Offer> largest_leaves(const std::vector<Room>& leaves, int depth, int most) {
    std::vector<Offer> offers{{}};
    for (int at = 0; at < most; ++at) {
      const Offer& last = offers.back();
      offers.push_back({last.counts + digits_[depth], last.spread + leaves[at].hosts,
                        last.size + leaves[at].size, at + 1,
                        joined(last.trail, trail_of(-1, leaves[at].leaf))});
    }
    return offers;
  }

  // `needs` is the size below which so many children can no longer be made up to enough.
  template <typename Needs>
  std::vector<Offer> with_child(const std::vector<Offer>& offers, const std::vector<Offer>& child,
                                int most, Needs needs) {
    for (const Offer& offer : offers) {
      if (offer.size >= needs(offer.children)) consider(offer);
      if (offer.children == most || offer.size >= wanted_) continue;
      for (auto more = std::ranges::lower_bound(child, needs(offer.children + 1) - offer.size, {},
                                                &Offer::size);
           more != child.end(); ++more) {
        consider({offer.counts + more->counts, offer.spread + more->spread, offer.size + more->size,
                  offer.children + 1, offer.trail, more->trail});
        if (offer.size + more->size >= wanted_) break;
      }
      if (steps_ < 0) break;
    }
    return undominated();
  }

  void consider(const Offer& offer) {
    --steps_;
    Offer& kept = scratch_[offer.size];
    if (kept.size < 0) sizes_.push_back(offer.size);
    if (kept.size < 0 ||
        std::pair(offer.counts, offer.spread) < std::pair(kept.counts, kept.spread))
      kept = offer;
  }

  std::vector<Offer> undominated() {
    steps_ -= 8 * std::ssize(sizes_);
    std::ranges::sort(sizes_, std::greater<>());
    std::vector<Offer> offers;
    for (const int size : sizes_) {
      Offer offer = std::exchange(scratch_[size], {.size = -1});
      const bool ties = !offers.empty() && offer.counts == offers.back().counts;
      if (!offers.empty() && (ties ? fit_ == Fit::any : offer.counts > offers.back().counts))
        continue;
      offer.trail = joined(offer.trail, std::exchange(offer.more, -1));
      offers.push_back(offer);
    }
    sizes_.clear();
    std::ranges::reverse(offers);
    return offers;
  }

  std::vector<Counts> digits_;  // by depth: what one domain counts
  int wanted_;
  Fit fit_;
  std::int64_t steps_;
  std::vector<std::pair<int, int>> trails_;  // two trails, or -1 and a leaf
  std::vector<Offer> scratch_;               // by size
  std::vector<int> sizes_;                   // those in use there
};

// The largest children first, with like ones together. It also counts the domains at each depth.
void sort_rooms(Room& room, int depth, std::map<std::vector<int>, int>& shapes,
                std::vector<int>& counts) {
  counts.resize(std::max(count_of(counts), depth + 1));
  ++counts[depth];
  for (Room& child : room.children) sort_rooms(child, depth + 1, shapes, counts);
  std::ranges::stable_sort(room.children, {}, [](const Room& child) {
    return std::tuple(-child.size, child.hosts, child.shape);
  });
  std::vector<int> shape{room.hosts};
  for (const Room& child : room.children) shape.push_back(child.shape);
  room.shape = shapes.try_emplace(std::move(shape), count_of(shapes)).first->second;
}

// Nothing if the number would not fit.
std::optional<std::vector<Counts>> digits_for(const std::vector<int>& counts) {
  std::vector<Counts> digits(counts.size(), 1);
  for (int depth = count_of(counts) - 2; depth >= 0; --depth) {
    if (digits[depth + 1] > ~Counts{0} / 2 / (counts[depth + 1] + 1)) return std::nullopt;
    digits[depth] = digits[depth + 1] * (counts[depth + 1] + 1);
  }
  return digits;
}

void take_largest(const Room& room, int& wanted, std::vector<int>& leaves) {
  if (room.leaf >= 0) {
    leaves.push_back(room.leaf);
    wanted -= room.size;
  }
  for (const Room& child : room.children) {
    if (wanted > 0) take_largest(child, wanted, leaves);
  }
}

}  // namespace

Leaves fewest_domains(Room root, int wanted, std::int64_t step_limit) {
  std::map<std::vector<int>, int> shapes;
  std::vector<int> counts;
  sort_rooms(root, 0, shapes, counts);
  const auto digits = digits_for(counts);
  for (const Fit fit : {Fit::tightest, Fit::any}) {
    if (!digits || wanted == root.size) break;
    auto chosen =
        Knapsack(*digits, wanted, fit, fit == Fit::any ? step_limit : step_limit / 8).solve(root);
    if (chosen) return {std::move(*chosen)};
  }
  Leaves greedy{.optimal = wanted == root.size};
  take_largest(root, wanted, greedy.chosen);
  return greedy;
}

}  // namespace gputopo
