// Whole flows on paths of fewest relays: a local search, then integer programs that beat it or
// prove that nothing does.

#include <cmath>
#include <numeric>

#include "plan/linear_program.hpp"
#include "plan/route/policies.hpp"

namespace gputopo {
namespace {

constexpr int most_listed_paths = 200'000;
constexpr int most_integer_columns = 10'000;
constexpr int most_sweeps = 50;
constexpr int most_programs = 32;
// Nodes times columns, since a node takes longer in a larger program.
constexpr int branching_work = 1'000'000;
constexpr int most_nodes = 5'000;

class RelaySearch {
 public:
  RelaySearch(RouteProblem& problem, double bound)
      : problem_(problem), fabric_(problem.fabric), settled_(problem.fixed_bytes), bound_(bound) {
    const auto relayed = std::ranges::count_if(problem.transfers, [&](const Transfer& transfer) {
      return fabric_.hops(transfer.from, transfer.to) > 1;
    });
    const int most = std::max(2, most_listed_paths / static_cast<int>(relayed + 1));
    for (Transfer& transfer : problem.transfers) list_paths(transfer, most);
    for (int channel = 0; channel < fabric_.channels(); ++channel) {
      bound_ = std::max(bound_, settled_[channel] / fabric_.capacity(channel));
    }
  }

  double run() {
    balance();
    if (columns_ > most_integer_columns) return bound_;
    int nodes = std::min(most_nodes, branching_work / (columns_ + 1));
    for (int round = 0; round < most_programs && nodes > 0; ++round) {
      if (problem_.seconds() <= bound_ * (1 + route_tolerance) || !improve(nodes)) break;
      balance();
    }
    return bound_;
  }

 private:
  struct Choice {
    Transfer* transfer;
    std::vector<Channels> paths;
  };

  void list_paths(Transfer& transfer, int most) {
    std::vector<Channels> paths;
    if (fabric_.hops(transfer.from, transfer.to) > 1)
      paths = fabric_.shortest_paths(transfer.from, transfer.to, most);
    if (paths.size() <= 1) {
      for (const int channel : transfer.path) settled_[channel] += transfer.bytes;
      return;
    }
    all_listed_ = all_listed_ && count_of(paths) < most;
    if (!has(paths, transfer.path)) paths.push_back(transfer.path);
    columns_ += count_of(paths);
    choices_.push_back({&transfer, std::move(paths)});
  }

  // Moves one flow at a time to the path whose slowest link then finishes soonest.
  void balance() {
    std::vector<double> loads = problem_.loads();
    bool moved = true;
    for (int sweep = 0; moved && sweep < most_sweeps; ++sweep) {
      moved = false;
      for (const auto& [transfer, paths] : choices_) {
        const double bytes = transfer->bytes;
        const auto finish = [&](const Channels& path) {
          double slowest = 0;
          for (const int channel : path) {
            slowest = std::max(slowest, (loads[channel] + bytes) / fabric_.capacity(channel));
          }
          return slowest;
        };
        for (const int channel : transfer->path) loads[channel] -= bytes;
        const Channels& best = *std::ranges::min_element(paths, {}, finish);
        if (finish(best) < finish(transfer->path) * (1 - route_tolerance)) {
          transfer->path = best;
          moved = true;
        }
        for (const int channel : transfer->path) loads[channel] += bytes;
      }
    }
  }

  bool sizes_equal() const {
    return std::ranges::all_of(choices_, [&](const Choice& choice) {
      return choice.transfer->bytes == choices_.front().transfer->bytes;
    });
  }

  // A size that divides that of every flow with a choice, or 0.
  double common_size() const {
    if (sizes_equal()) return choices_.front().transfer->bytes;
    std::int64_t divisor = 0;
    for (const Choice& choice : choices_) {
      const double bytes = choice.transfer->bytes;
      if (bytes != std::floor(bytes) || bytes > 1e18) return 0;
      divisor = std::gcd(divisor, static_cast<std::int64_t>(bytes));
    }
    return static_cast<double>(divisor);
  }

  // Asks for a plan that takes less than `seconds`, which is the unit of time in the rows. A link
  // holds whole flows only, and rounding its room down settles most programs without branching.
  // Equal flows leave few possible times, so there any better plan will do, and it has no cost.
  void pose(LinearProgram& program, double seconds) const {
    const bool timed = !sizes_equal();
    const double unit = common_size();
    std::map<int, int> first_row;
    std::vector<LinearProgram::Entry> time_entries;
    const auto row_of = [&](int channel) {
      if (const auto known = first_row.find(channel); known != first_row.end())
        return known->second;
      const double full = seconds * fabric_.capacity(channel);
      double room = full * (1 - route_tolerance) - settled_[channel];
      if (unit > 0) room = unit * std::floor(room / unit);
      const int row = program.add_row(-LinearProgram::unbounded, room / full);
      if (timed) {
        time_entries.push_back(
            {program.add_row(-LinearProgram::unbounded, -settled_[channel] / full), -1});
      }
      return first_row[channel] = row;
    };
    for (const auto& [transfer, paths] : choices_) {
      const int one_path = program.add_row(1, 1);
      for (const Channels& path : paths) {
        std::vector<LinearProgram::Entry> entries{{one_path, 1}};
        for (const int channel : path) {
          const double part = transfer->bytes / (seconds * fabric_.capacity(channel));
          entries.push_back({row_of(channel), part});
          if (timed) entries.push_back({row_of(channel) + 1, part});
        }
        program.add_column(0, entries);
      }
    }
    if (!timed) return;
    time_entries.push_back({program.add_row(bound_ / seconds, LinearProgram::unbounded), 1});
    program.add_column(1, time_entries);
  }

  // Whether another round may do better still.
  bool improve(int& nodes) {
    const double seconds = problem_.seconds();
    LinearProgram program;
    pose(program, seconds);
    std::vector<int> integers(columns_);
    std::iota(integers.begin(), integers.end(), 0);
    const auto solution = program.solve_integers(integers, nodes);
    nodes -= solution.nodes;
    if (!solution.values.empty()) adopt(solution.values, seconds);
    const bool better = problem_.seconds() < seconds;
    if (better && sizes_equal()) return true;
    if (all_listed_) {
      const double least = solution.proven ? problem_.seconds() : solution.bound * seconds;
      bound_ = std::max(bound_, std::min(least, problem_.seconds()));
    }
    if (better) balance();
    return false;
  }

  // The solver's tolerances may let through a plan that is no better.
  void adopt(const std::vector<double>& values, double seconds) {
    std::vector<Channels> before;
    auto value = values.begin();
    for (const auto& [transfer, paths] : choices_) {
      before.push_back(transfer->path);
      transfer->path = paths[std::max_element(value, value + count_of(paths)) - value];
      value += count_of(paths);
    }
    if (problem_.seconds() < seconds) return;
    for (int i = 0; i < count_of(choices_); ++i) choices_[i].transfer->path = before[i];
  }

  RouteProblem& problem_;
  const JobFabric& fabric_;
  std::vector<double> settled_;  // the bytes on each channel that no choice moves
  double bound_;
  std::vector<Choice> choices_;
  int columns_ = 0;
  bool all_listed_ = true;
};

}  // namespace

double choose_relays(RouteProblem& problem, double bound) {
  return RelaySearch(problem, bound).run();
}

}  // namespace gputopo
