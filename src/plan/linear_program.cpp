#include "plan/linear_program.hpp"

#include <CbcModel.hpp>
#include <ClpSimplex.hpp>
#include <OsiClpSolverInterface.hpp>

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

void LinearProgram::set_row_highest(int row, double highest) { solver_->setRowUpper(row, highest); }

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

// Cbc's own front end would replace the SIGINT handler, print, and fail under threads.
LinearProgram::IntegerSolution LinearProgram::solve_integers(std::span<const int> columns,
                                                             int most_nodes) const {
  OsiClpSolverInterface relaxed;
  relaxed.messageHandler()->setLogLevel(0);
  relaxed.loadProblem(*solver_->matrix(), solver_->getColLower(), solver_->getColUpper(),
                      solver_->getObjCoefficients(), solver_->getRowLower(),
                      solver_->getRowUpper());
  for (const int column : columns) relaxed.setInteger(column);
  relaxed.resolve();  // initialSolve would handle SIGINT too
  if (!relaxed.isProvenOptimal()) return {.proven = relaxed.isProvenPrimalInfeasible()};

  CbcModel model(relaxed);
  model.setLogLevel(0);
  model.setMaximumNodes(most_nodes);
  model.setNumberStrong(0);  // its trials are work that the count of nodes leaves out
  model.setNumberBeforeTrust(0);
  model.setCutoffIncrement(1e-7);
  model.branchAndBound();
  IntegerSolution solution{.proven = model.isProvenOptimal() || model.isProvenInfeasible(),
                           .bound = model.getBestPossibleObjValue(),
                           .nodes = model.getNodeCount()};
  if (const double* best = model.bestSolution()) {
    solution.values.assign(best, best + solver_->numberColumns());
  }
  return solution;
}

}  // namespace gputopo
