#include "plan/rings/cycles.hpp"

#include <bit>

namespace gputopo {
namespace {

constexpr double cost_tolerance = 1e-11;
constexpr int most_vertices_by_table = 18;

double cost_of(const Square<double>& costs, const std::vector<int>& order) {
  double total = order.empty() ? no_arc : 0;
  for (std::size_t i = 0; i < order.size(); ++i) {
    total += costs(order[i], order[(i + 1) % order.size()]);
  }
  return total;
}

// Takes each row's and then each column's least cost off it. Every cycle loses the same amount,
// and a path's remaining cost becomes a useful bound. False if some vertex has no way in or out.
bool reduce(Square<double>& costs) {
  for (const bool rows : {true, false}) {
    for (int i = 0; i < costs.size(); ++i) {
      const auto cell = [&](int j) -> double& { return rows ? costs(i, j) : costs(j, i); };
      double least = no_arc;
      for (int j = 0; j < costs.size(); ++j) least = std::min(least, cell(j));
      if (least == no_arc) return false;
      for (int j = 0; j < costs.size(); ++j) cell(j) -= least;
    }
  }
  return true;
}

class DepthFirst {
 public:
  DepthFirst(const Square<double>& costs, std::vector<int> start, std::int64_t budget)
      : costs_(costs),
        next_(costs.size(), {no_arc, 0}),
        visited_(costs.size()),
        path_(costs.size()),
        best_(std::move(start)),
        best_cost_(cost_of(costs, best_)),
        budget_(budget) {
    for (int from = 0; from < costs.size(); ++from) {
      Arc* const first = &next_(from, 0);
      Arc* last = first;
      for (int to = 1; to < costs.size(); ++to) {
        if (costs(from, to) != no_arc) *last++ = {costs(from, to), to};
      }
      std::sort(first, last);
    }
    extend(0, 0, 0);
  }

  const std::vector<int>& best() const { return best_; }
  std::int64_t budget_left() const { return budget_; }

 private:
  using Arc = std::pair<double, int>;  // its cost, and where it leads

  void extend(int depth, int vertex, double cost) {
    path_[depth] = vertex;
    visited_[vertex] = 1;
    if (depth + 1 == costs_.size() && cost + costs_(vertex, 0) < best_cost_ - cost_tolerance) {
      best_ = path_;
      best_cost_ = cost + costs_(vertex, 0);
    }
    for (const Arc* arc = &next_(vertex, 0);; ++arc) {
      const auto [price, to] = *arc;
      if (cost + price >= best_cost_ - cost_tolerance || --budget_ < 0) break;
      if (visited_[to] == 0) extend(depth + 1, to, cost + price);
    }
    visited_[vertex] = 0;
  }

  const Square<double>& costs_;
  Square<Arc> next_;  // each row has the cheapest first, and ends in no_arc
  std::vector<char> visited_;
  std::vector<int> path_;
  std::vector<int> best_;
  double best_cost_;
  std::int64_t budget_;
};

// Swaps neighbouring stretches while that helps: the one 3-opt move that keeps directions.
void swap_stretches(const Square<double>& costs, std::vector<int>& order, std::int64_t& steps) {
  constexpr int longest_stretch = 16;
  const int size = count_of(order);
  const auto arc = [&](int from, int to) { return costs(order[from], order[to == size ? 0 : to]); };
  for (bool improved = true; improved;) {
    improved = false;
    for (int a = 1; a < size; ++a) {
      for (int b = a + 1; b < std::min(size, a + longest_stretch); ++b) {
        steps += size - b;
        for (int c = b + 1; c <= size; ++c) {
          const double before = arc(a - 1, a) + arc(b - 1, b) + arc(c - 1, c);
          if (arc(a - 1, b) + arc(c - 1, a) + arc(b - 1, c) >= before - cost_tolerance) continue;
          std::rotate(order.begin() + a, order.begin() + b, order.begin() + c);
          improved = true;
        }
      }
    }
  }
}

// Held and Karp's table: the cheapest path from 0 through each set of vertices to each of them.
std::vector<int> by_table(const Square<double>& costs, std::int64_t& steps) {
  const int others = costs.size() - 1;
  const unsigned everyone = (1U << others) - 1;
  std::vector<double> table(std::size_t{everyone + 1} * others, no_arc);
  const auto best_before = [&](unsigned set, int to) {
    std::pair best{set == 0 ? costs(0, to) : no_arc, 0};
    for (unsigned rest = set; rest != 0; rest &= rest - 1) {
      const int last = std::countr_zero(rest);
      const double cost = table[set * others + last] + costs(last + 1, to);
      if (cost < best.first) best = {cost, last + 1};
    }
    return best;
  };
  for (unsigned set = 0; set < everyone; ++set) {
    for (unsigned rest = everyone & ~set; rest != 0; rest &= rest - 1) {
      const int to = std::countr_zero(rest);
      table[(set | 1U << to) * others + to] = best_before(set, to + 1).first;
    }
  }
  steps += std::int64_t{everyone} * others * others / 4;
  if (best_before(everyone, 0).first == no_arc) return {};
  std::vector<int> order(costs.size());
  unsigned set = everyone;
  for (int at = others; at > 0; --at) {
    order[at] = best_before(set, order[(at + 1) % costs.size()]).second;
    set &= ~(1U << (order[at] - 1));
  }
  return order;
}

}  // namespace

Cycle cheapest_cycle(const Square<double>& costs, const std::vector<int>& start, Effort effort,
                     std::int64_t& steps) {
  const int size = costs.size();
  Square<double> reduced = costs;
  if (!reduce(reduced)) return {{}, no_arc, true};
  const bool fits_table = size <= most_vertices_by_table;
  const std::int64_t budget = 2 * size * size + (effort == Effort::quick ? 8'000
                                                 : fits_table            ? 200'000
                                                                         : 2'000'000);
  const DepthFirst search(reduced, start, budget);
  steps += budget - search.budget_left() + 20 * size * size;
  Cycle cycle{search.best(), no_arc, search.budget_left() >= 0};
  if (!cycle.proven && effort == Effort::thorough && fits_table) {
    cycle = {by_table(reduced, steps), no_arc, true};
  } else if (!cycle.proven) {
    swap_stretches(reduced, cycle.order, steps);
  }
  cycle.cost = cost_of(costs, cycle.order);
  return cycle;
}

}  // namespace gputopo
