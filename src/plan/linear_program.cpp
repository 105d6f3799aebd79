#include "plan/linear_program.hpp"

#include <ClpSimplex.hpp>

namespace gputopo {

struct LinearProgram::Solver : ClpSimplex {};

LinearProgram::LinearProgram() : solver_(std::make_unique<Solver>()) {
  solver_->setLogLevel(0);
  solver_->scaling(0);  // callers scale their figures to about 1
  solver_->setPrimalTolerance(1e-9);
  solver_->setDualTolerance(1e-9);
}

LinearProgram::~LinearProgram() = default;

int LinearProgram::add_row(double lowest, double highest) {
  solver_->addRow(0, nullptr, nullptr, lowest, highest);
  return solver_->numberRows() - 1;
}

int LinearProgram::add_column(double cost, std::span<const Entry> entries) {
  std::vector<int> rows;
  std::vector<double> values;
  for (const auto& [row, value] : entries) {
    rows.push_back(row);
    values.push_back(value);
  }
  solver_->addColumn(static_cast<int>(rows.size()), rows.data(), values.data(), 0, unbounded, cost);
  return solver_->numberColumns() - 1;
}

void LinearProgram::set_row_lowest(int row, double lowest) { solver_->setRowLower(row, lowest); }

void LinearProgram::set_cost(int column, double cost) {
  solver_->setObjectiveCoefficient(column, cost);
}

bool LinearProgram::solve() {
  constexpr int keep_work_areas = 1;
  solver_->primal(0, keep_work_areas);
  return solver_->isProvenOptimal();
}

double LinearProgram::cost() const { return solver_->objectiveValue(); }

std::span<const double> LinearProgram::values() const {
  return {solver_->getColSolution(), static_cast<std::size_t>(solver_->numberColumns())};
}

std::span<const double> LinearProgram::duals() const {
  return {solver_->getRowPrice(), static_cast<std::size_t>(solver_->numberRows())};
}

std::int64_t LinearProgram::steps() const {
  return 20'000 + std::int64_t{solver_->numberIterations() + 5} * solver_->getNumElements();
}

}  // namespace gputopo
