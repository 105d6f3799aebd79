#include "plan/select/densest.hpp"

#include <functional>
#include <numeric>

#include "plan/select/seeds.hpp"

namespace gputopo {
namespace {

enum class Choice : char { open, in, out };
using Choices = std::vector<Choice>;

struct Item {
  int id;
  double gain;       // what taking it adds, with no other open item
  double offer;      // the same, with half of its highest weights to other open items
  double next_half;  // that half, once one more item is taken
};

// Take `missing` of the items. Where that would be most of them, the problem is turned over, and
// taking an item means leaving it out of the group.
struct Subproblem {
  std::vector<Item> items;
  int missing = 0;
  double sum = 0;
  Choice taken = Choice::in;

  Choice passed() const { return taken == Choice::in ? Choice::out : Choice::in; }
};

// Branch and bound that always branches on the item with the highest offer.
class DenseSearch {
 public:
  explicit DenseSearch(const SearchSpace& space)
      : space_(space),
        count_(space.weights.size()),
        partners_(count_),
        levels_(space.size + 1),
        is_open_(count_),
        highest_(space.size + 1) {
    std::vector<std::pair<double, int>> row(count_);
    for (int id = 0; id < count_; ++id) {
      for (int other = 0; other < count_; ++other) {
        row[other] = {other == id ? unlimited : -space.weights(id, other), other};
      }
      std::ranges::sort(row);
      for (int rank = 0; rank < count_; ++rank) {
        partners_(id, rank) = {-row[rank].first, row[rank].second};
      }
    }
  }

  struct Outcome {
    Choices best;            // empty if no group passed the bar
    double sum = 0;          // of `best`
    double runner_up = 0;    // no other group that was ruled out has more
    double unexplored = -1;  // no group that was not reached has more
  };

  // The best group above `bar` that agrees with `fixed`, or just the first.
  Outcome run(const Choices& fixed, double bar, bool first_only) {
    path_ = fixed;
    bar_ = bar;
    first_only_ = first_only;
    outcome_ = {};
    pose(levels_[0]);
    if (levels_[0].missing <= count_of(levels_[0].items)) solve(0);
    return std::move(outcome_);
  }

  bool out_of_steps() const { return steps_ > space_.step_limit; }

 private:
  struct Partner {
    double weight;
    int id;
  };

  void pose(Subproblem& root) {
    root = {.missing = space_.size};
    for (int id = 0; id < count_; ++id) {
      double gain = 0;
      for (int other = 0; other < count_; ++other) {
        gain += path_[other] == Choice::in ? space_.weights(id, other) : 0;
      }
      if (path_[id] == Choice::open) root.items.push_back({id, gain});
      if (path_[id] != Choice::in) continue;
      root.sum += gain / 2;
      --root.missing;
    }
    steps_ += std::int64_t{count_} * count_;
  }

  void solve(int depth) {
    Subproblem& problem = levels_[depth];
    if (2 * problem.missing > count_of(problem.items)) turn_over(problem);
    if (problem.missing == 0) return finish(problem);
    make_offers(problem);
    const auto& items = problem.items;
    for (int first = 0; first + problem.missing <= count_of(items); ++first) {
      double bound = problem.sum;
      for (int i = first; i < first + problem.missing; ++i) bound += items[i].offer;
      if (ruled_out(bound) || (first_only_ && !outcome_.best.empty())) return;
      if (out_of_steps()) {
        outcome_.unexplored = std::max(outcome_.unexplored, bound);
        return;
      }
      path_[items[first].id] = problem.taken;
      if (take(problem, first, levels_[depth + 1])) solve(depth + 1);
      path_[items[first].id] = problem.passed();
    }
  }

  bool ruled_out(double bound) {
    if (bound > bar_) return false;
    outcome_.runner_up = std::max(outcome_.runner_up, bound);
    return true;
  }

  void finish(const Subproblem& problem) {
    if (ruled_out(problem.sum)) return;
    for (const Item& item : problem.items) path_[item.id] = problem.passed();
    outcome_.runner_up = std::max(outcome_.runner_up, outcome_.sum);
    outcome_.best = path_;
    outcome_.sum = problem.sum;
    bar_ = problem.sum * (1 + tie_margin);
  }

  // From all the items, leaving one out loses its gain and its weights to the rest. A pair that
  // is left out together has then lost its weight twice, and gets it back: the same problem again.
  void turn_over(Subproblem& problem) {
    for (Item& item : problem.items) {
      const double* weights = &space_.weights(item.id, 0);
      double to_rest = 0;
      for (const Item& other : problem.items) to_rest += weights[other.id];
      problem.sum += item.gain + to_rest / 2;
      item.gain = -(item.gain + to_rest);
    }
    problem.missing = count_of(problem.items) - problem.missing;
    problem.taken = problem.passed();
    steps_ += std::ssize(problem.items) * std::ssize(problem.items);
  }

  void make_offers(Subproblem& problem) {
    for (const Item& item : problem.items) is_open_[item.id] = 1;
    for (Item& item : problem.items) {
      const Partner* partner = &partners_(item.id, 0);
      double sum = 0;
      // Free of branches on `is_open_`, which no processor can foresee.
      for (int wanted = problem.missing - 1; wanted > 0; ++partner) {
        const int open = is_open_[partner->id];
        sum += open * partner->weight;
        wanted -= open;
      }
      const auto seen = partner - &partners_(item.id, 0);
      item.offer = item.gain + sum / 2;
      item.next_half = seen == 0 ? 0 : (sum - partner[-1].weight) / 2;
      steps_ += 30 + 2 * seen;
    }
    for (const Item& item : problem.items) is_open_[item.id] = 0;
    std::ranges::sort(problem.items, [](const Item& a, const Item& b) {
      return a.offer != b.offer ? a.offer > b.offer : a.id < b.id;
    });
  }

  // Takes one item and passes over those before it. The parent's offers still bound the rest, and
  // are enough to drop most children, and most items of the others.
  bool take(const Subproblem& parent, int position, Subproblem& child) {
    const Item& chosen = parent.items[position];
    const double* weights = &space_.weights(chosen.id, 0);
    const int missing = child.missing = parent.missing - 1;
    child.sum = parent.sum + chosen.gain;
    child.taken = parent.taken;
    child.items.assign(parent.items.begin() + position + 1, parent.items.end());
    steps_ += 30 + 6 * std::ssize(child.items);
    if (missing == 0) return true;
    std::fill_n(highest_.begin(), missing, -unlimited);
    for (Item& item : child.items) {
      item.gain += weights[item.id];
      item.offer = item.gain + item.next_half;
      if (item.offer <= highest_[missing - 1]) continue;
      int rank = missing - 1;
      for (; rank > 0 && highest_[rank - 1] < item.offer; --rank)
        highest_[rank] = highest_[rank - 1];
      highest_[rank] = item.offer;
      steps_ += missing - rank;
    }
    const double others = std::accumulate(&highest_[0], &highest_[missing - 1], child.sum);
    if (ruled_out(others + highest_[missing - 1])) return false;
    std::erase_if(child.items, [&](const Item& item) {
      path_[item.id] = child.passed();
      return ruled_out(others + item.offer);
    });
    return true;
  }

  const SearchSpace& space_;
  int count_;
  Square<Partner> partners_;        // each row by falling weight
  std::vector<Subproblem> levels_;  // by depth
  std::vector<int> is_open_;        // scratch
  std::vector<double> highest_;     // scratch
  Choices path_;
  double bar_ = 0;
  bool first_only_ = false;
  Outcome outcome_;
  std::int64_t steps_ = 0;
};

// Of the groups as good as `best`, the one with the lowest indices.
Choices first_of_equals(DenseSearch& search, Choices fixed, Choices best, double bar) {
  auto left = std::ranges::count(best, Choice::in) - std::ranges::count(fixed, Choice::in);
  for (std::size_t id = 0; left > 0 && !search.out_of_steps(); ++id) {
    if (fixed[id] != Choice::open) continue;
    fixed[id] = Choice::in;
    if (best[id] != Choice::in) {
      auto found = search.run(fixed, bar, true);
      if (!found.best.empty()) best = std::move(found.best);
    }
    fixed[id] = best[id];
    left -= best[id] == Choice::in ? 1 : 0;
  }
  return best;
}

}  // namespace

SearchResult densest_group(const SearchSpace& space) {
  Choices required;
  for (const char is_required : space.required) {
    required.push_back(is_required != 0 ? Choice::in : Choice::open);
  }
  // A small search finds a good group sooner than many starts would.
  std::vector<int> group =
      (count_of(required) <= 16 ? seed_groups(space, 1) : seed_groups(space)).front();
  // Just under the seed, so that the search meets it again and sees whether it has equals.
  const auto just_under = [](double sum) { return sum > 0 ? sum * (1 - tie_margin) : -1; };
  const double pairs = space.size * (space.size - 1) / 2.0;
  DenseSearch search(space);
  auto found = search.run(required, just_under(pairs * pair_score(space, group, true)), false);
  if (!found.best.empty()) {
    if (found.runner_up > just_under(found.sum)) {
      found.best = first_of_equals(search, required, found.best, just_under(found.sum));
    }
    group.clear();
    for (int id = 0; id < count_of(found.best); ++id) {
      if (found.best[id] == Choice::in) group.push_back(id);
    }
  }
  const Merit merit{.score = pair_score(space, group, true)};
  SearchResult result{{group}, {merit}, merit};
  if (found.unexplored >= 0) result.open = Merit{.score = found.unexplored / pairs};
  return result;
}

}  // namespace gputopo
