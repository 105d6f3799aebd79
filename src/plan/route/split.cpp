// A multi-commodity flow by column generation: the links' prices lead a shortest-path search to
// the next paths. It first finds the least time, and then the fewest hops that keep it.

#include <limits>
#include <queue>

#include "plan/linear_program.hpp"
#include "plan/route/policies.hpp"

namespace gputopo {
namespace {

constexpr int most_device_pairs = 4'096;
constexpr std::int64_t most_split_steps = 3'000'000'000;
constexpr double least_share = 1e-8;

// Each device must send, and take in, its bytes over its own links.
double port_bound(const RouteProblem& problem) {
  const JobFabric& fabric = problem.fabric;
  std::vector<double> sent(fabric.devices());
  std::vector<double> received(fabric.devices());
  for (const Transfer& transfer : problem.transfers) {
    sent[transfer.from] += transfer.bytes;
    received[transfer.to] += transfer.bytes;
  }
  double bound = problem.least_seconds;
  for (int device = 0; device < fabric.devices(); ++device) {
    double capacity = 0;
    for (const auto& arc : fabric.arcs(device)) capacity += fabric.capacity(arc.channel);
    if (capacity > 0) bound = std::max(bound, std::max(sent[device], received[device]) / capacity);
  }
  return bound;
}

// The cheapest paths from one vertex. Ties go to fewer links.
class CheapestPaths {
 public:
  CheapestPaths(const JobFabric& fabric, int source, const std::vector<double>& costs)
      : labels_(fabric.vertices(), {std::numeric_limits<double>::infinity(), 0}),
        arrivals_(fabric.vertices(), {-1, -1}) {
    using Item = std::pair<Label, int>;
    std::priority_queue<Item, std::vector<Item>, std::greater<>> queue;
    queue.emplace(labels_[source] = {0, 0}, source);
    while (!queue.empty()) {
      const auto [label, at] = queue.top();
      queue.pop();
      if (labels_[at] < label) continue;
      for (const auto& [head, channel] : fabric.arcs(at)) {
        const Label next{label.first + costs[channel], label.second + 1};
        if (next >= labels_[head]) continue;
        arrivals_[head] = {at, channel};
        queue.emplace(labels_[head] = next, head);
      }
    }
  }

  double cost(int to) const { return labels_[to].first; }
  Channels path(int to) const {
    Channels path;
    for (int at = to; arrivals_[at].first >= 0; at = arrivals_[at].first) {
      path.push_back(arrivals_[at].second);
    }
    std::ranges::reverse(path);
    return path;
  }

 private:
  using Label = std::pair<double, int>;
  std::vector<Label> labels_;
  std::vector<std::pair<int, int>> arrivals_;  // the vertex before, and the channel from it
};

// Times are in units of the starting plan's, and a column is a share of its pair's bytes.
class SplitSearch {
 public:
  using Pairs = std::map<std::pair<int, int>, double>;

  SplitSearch(const RouteProblem& problem, const Pairs& pairs, double seconds, double bound)
      : fabric_(problem.fabric), unit_(seconds), bound_(bound), rows_(fabric_.channels(), -1) {
    time_row_ = program_.add_row(bound / unit_, LinearProgram::unbounded);
    std::vector<LinearProgram::Entry> time_entries{{time_row_, 1}};
    for (int vertex = 0; vertex < fabric_.vertices(); ++vertex) {
      for (const auto& arc : fabric_.arcs(vertex)) {
        rows_[arc.channel] = program_.add_row(-LinearProgram::unbounded, 0);
        time_entries.push_back({rows_[arc.channel], -1});
      }
    }
    program_.add_column(1, time_entries);
    for (const auto& [ends, bytes] : pairs) {
      pairs_[ends] = {bytes, program_.add_row(1, 1)};
      largest_ = std::max(largest_, bytes);
    }
    for (const Transfer& transfer : problem.transfers) {
      add_path(pairs_.at({transfer.from, transfer.to}), transfer.path);
    }
  }

  SplitRoutes run() {
    SplitRoutes routes{.seconds = unit_};
    if (generate(routes)) {
      counting_hops_ = true;
      program_.set_row_highest(time_row_, program_.values()[0]);
      program_.set_cost(0, 0);
      for (const auto& [ends, pair] : pairs_) {
        for (const auto& [path, column] : pair.columns)
          program_.set_cost(column, cost_of(pair, path));
      }
      generate(routes);
    }
    routes.bound = bound_;
    return routes;
  }

 private:
  struct Pair {
    double bytes = 0;
    int row = 0;
    std::map<Channels, int> columns;
  };

  // Small flows still count enough for the solver to keep them off needless detours.
  double hop_cost(const Pair& pair) const {
    return counting_hops_ ? std::max(pair.bytes / largest_, 1e-6) : 0;
  }
  double cost_of(const Pair& pair, const Channels& path) const {
    return hop_cost(pair) * count_of(path);
  }

  bool add_path(Pair& pair, const Channels& path) {
    if (pair.columns.contains(path)) return false;
    std::vector<LinearProgram::Entry> entries{{pair.row, 1}};
    for (const int channel : path) {
      entries.push_back({rows_[channel], pair.bytes / (unit_ * fabric_.capacity(channel))});
    }
    pair.columns[path] = program_.add_column(cost_of(pair, path), entries);
    return true;
  }

  // True if it ends at the optimum.
  bool generate(SplitRoutes& routes) {
    while (steps_ < most_split_steps && program_.solve()) {
      steps_ += program_.steps();
      read_shares(routes);
      if (!counting_hops_ && routes.seconds <= bound_ * (1 + 1e-9)) return true;
      if (!add_cheaper_paths()) return true;
    }
    return false;
  }

  // Any prices also give a bound: the traffic's cost on its cheapest paths, over that of all links.
  bool add_cheaper_paths() {
    const std::vector<double> duals(program_.duals().begin(), program_.duals().end());
    std::vector<double> costs(fabric_.channels());  // of a byte
    double all_links = 0;
    for (int channel = 0; channel < fabric_.channels(); ++channel) {
      if (rows_[channel] < 0) continue;
      const double price = std::max(0.0, -duals[rows_[channel]]);
      all_links += price;
      costs[channel] =
          price / (unit_ * fabric_.capacity(channel)) + (counting_hops_ ? 1 / largest_ : 0);
    }
    bool added = false;
    double traffic = 0;
    for (auto pair = pairs_.begin(); pair != pairs_.end();) {
      const int source = pair->first.first;
      const CheapestPaths cheapest(fabric_, source, costs);
      for (; pair != pairs_.end() && pair->first.first == source; ++pair) {
        const double cost = pair->second.bytes * cheapest.cost(pair->first.second);
        traffic += cost;
        if (cost < duals[pair->second.row] - 1e-11) {
          added = add_path(pair->second, cheapest.path(pair->first.second)) || added;
        }
      }
    }
    if (!counting_hops_ && all_links > 0) bound_ = std::max(bound_, unit_ * traffic / all_links);
    return added;
  }

  void read_shares(SplitRoutes& routes) const {
    const auto values = program_.values();
    routes.seconds = values[0] * unit_;
    for (const auto& [ends, pair] : pairs_) {
      auto& shares = routes.paths[ends];
      shares.clear();
      double total = 0;
      for (const auto& [path, column] : pair.columns) {
        if (values[column] < least_share) continue;
        shares.push_back({path, values[column]});
        total += values[column];
      }
      for (PathShare& each : shares) each.share /= total;
      std::ranges::stable_sort(shares, std::greater{}, &PathShare::share);
    }
  }

  const JobFabric& fabric_;
  double unit_;
  double bound_;
  std::vector<int> rows_;  // of each channel
  LinearProgram program_;
  int time_row_ = 0;
  std::map<std::pair<int, int>, Pair> pairs_;
  double largest_ = 0;
  bool counting_hops_ = false;
  std::int64_t steps_ = 0;
};

}  // namespace

SplitRoutes split_routes(const RouteProblem& problem) {
  SplitRoutes whole{.seconds = problem.seconds(), .bound = port_bound(problem)};
  if (whole.seconds <= whole.bound * (1 + route_tolerance)) return whole;
  SplitSearch::Pairs pairs;
  for (const Transfer& transfer : problem.transfers) {
    pairs[{transfer.from, transfer.to}] += transfer.bytes;
    if (count_of(pairs) > most_device_pairs) return whole;
  }
  return SplitSearch(problem, pairs, whole.seconds, whole.bound).run();
}

}  // namespace gputopo
