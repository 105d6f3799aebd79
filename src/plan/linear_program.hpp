#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

namespace gputopo {

/// Minimises a linear cost over non-negative columns. It is the only door to COIN-OR.
class LinearProgram {
 public:
  static constexpr double unbounded = std::numeric_limits<double>::max();
  struct Entry {
    int row;
    double value;
  };

  LinearProgram();
  LinearProgram(const LinearProgram&) = delete;
  LinearProgram& operator=(const LinearProgram&) = delete;
  ~LinearProgram();

  int add_row(double lowest, double highest);
  /// Each row may stand once among the entries.
  int add_column(double cost, std::span<const Entry> entries);
  void set_row_lowest(int row, double lowest);
  void set_row_highest(int row, double highest);
  void set_cost(int column, double cost);

  /// Goes on from the last basis. False if it found no optimum.
  bool solve();
  double cost() const;
  std::span<const double> values() const;
  /// What the cost gains as each row's limit rises by one.
  std::span<const double> duals() const;
  /// The work of the last solve, in units that take about as long as a search's step.
  std::int64_t steps() const;

  struct IntegerSolution {
    std::vector<double> values;  ///< The best that was found, or empty.
    bool proven = false;         ///< They are optimal or, if empty, there is no solution.
    double bound = 0;            ///< No solution costs less.
    int nodes = 0;
  };
  /// Branches until these columns are whole numbers, for at most so many nodes.
  IntegerSolution solve_integers(std::span<const int> columns, int most_nodes) const;

 private:
  struct Solver;
  std::unique_ptr<Solver> solver_;
};

}  // namespace gputopo
