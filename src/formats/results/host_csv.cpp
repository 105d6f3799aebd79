// Tables whose ends are hosts: a row for each pair, or a square.

#include "formats/results/host_csv.hpp"

#include <fmt/format.h>

#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "formats/csv/bandwidths.hpp"
#include "formats/results/host_runs.hpp"
#include "formats/results/printed.hpp"
#include "formats/results/tools.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {
namespace {

bool tells_of_failure(std::string_view cell) {
  const std::string word = lower(cell);
  return mentions_any(word, {"fail", "error", "timeout", "timed out", "hung", "crash"});
}

HostEnd end_in(const PairRow& row, PairField host, PairField nic, PairField gpu) {
  if (row[host].empty() || has_any_of(row[host], white_space)) row.refuse(host, "a host's name");
  for (const PairField field : {nic, gpu, PairField::nic}) {
    if (row[field].empty()) continue;
    const bool is_index = field == gpu && row.index(gpu);
    return {row.text(host),
            is_index ? fmt::format("GPU {}", row.index(gpu).value_or(0)) : row.text(field)};
  }
  return {row.text(host)};
}

// A script that got no figure writes a 0, or a word of its own.
void take_figure(const PairRow& row, HostRun& run) {
  const std::string_view figure = row[PairField::value];
  if (row.fault() != Outcome::missing) {
    run.outcome = lower(row[PairField::outcome]) == "fail" ? Outcome::failed : row.fault();
  } else if (tells_of_failure(figure) || tells_of_failure(row[PairField::outcome]) ||
             tells_of_failure(row[PairField::status]) || row.table.number(figure) == 0.0) {
    run.outcome = Outcome::failed;
  } else {
    run.value = row.figure(PairField::value, row.unit().divisor * (row.is_sum() ? 2 : 1));
    run.outcome = run.value ? Outcome::measured : Outcome::missing;
  }
}

// Unlike a row of pairs, a square has no heading that says what its labels are.
bool labels_hosts(const CsvMatrix& table) {
  const std::vector<std::string_view> labels(table.labels.begin(), table.labels.end());
  const auto is_numbered = [](std::string_view label) {
    return has_any_of(label, decimal_digits) && label == lower(label);
  };
  return are_host_names(labels) && (mentions_any(lower(table.corner), {"host", "node"}) ||
                                    std::ranges::all_of(labels, is_numbered));
}

}  // namespace

void find_host_columns(PairColumns& columns, std::span<const CsvRow> rows) {
  using enum PairField;
  if (columns.positions.contains(source_host) || columns.positions.contains(source_kind) ||
      mentions_any(lower(columns.headings[columns.positions.at(source)]),
                   {"gpu", "device", "rank", "gcd"}))
    return;
  std::vector<std::string_view> labels;
  for (const CsvRow& row : rows) {
    if (columns.cell(row, source).empty() || columns.cell(row, target).empty()) continue;
    labels.insert(labels.end(), {columns.cell(row, source), columns.cell(row, target)});
  }
  if (!are_host_names(labels)) return;
  for (const auto& [plain, of_host] : {std::pair{source, source_host}, {target, target_host}}) {
    columns.positions[of_host] = columns.positions.at(plain);
    columns.positions.erase(plain);
  }
  find_traits(columns);
}

void add_host_row(const PairRow& row, Reading& result) {
  using enum PairField;
  const PairTest test = row.test(0);
  HostRun run{.test = test.name, .bytes = test.bytes, .unit = test.unit};
  if (run.test.empty()) run.test = test.unit == Unit::gbps ? "bandwidth" : "latency";
  if (test.bidirectional) run.test += ", both ways";
  run.test += test.traits;
  run.ends = {end_in(row, source_host, source_nic, source),
              end_in(row, target_host, target_nic, target)};
  take_figure(row, run);
  const bool is_diagonal = run.ends[0].host == run.ends[1].host;
  if (is_diagonal && (run.outcome == Outcome::missing || row.table.number(row[value]) == 0.0))
    return;
  if (run.outcome == Outcome::missing)
    result.note(TroubleKind::unread, fmt::format("line {} has no figure", row.row.line));
  if (is_diagonal) run.ends.pop_back();
  if (has_any_of(row[target_host], "[,")) {  // `report` writes a group so
    run.ends.resize(1);
    for (std::string& other : expand_hostlist(row.text(target_host), result.host_names))
      run.ends.push_back({std::move(other)});
  }
  run.one_way = run.ends.size() == 2 && row.flag(one_way).value_or(!test.bidirectional);
  if (row.is_sum()) result.note("bidirectional figures are taken for sums, and halved");
  result.runs.push_back(std::move(run));
}

bool looks_like_host_matrix(std::string_view text) {
  if (!looks_like_matrix_csv(text)) return false;
  try {
    return labels_hosts(read_square_matrix(pasted_table(text), limits::gpus));
  } catch (const InputError&) {
    return false;  // The reader of any matrix says what is wrong.
  }
}

Measurement read_host_matrix(std::string_view text) {
  const CsvMatrix table = read_square_matrix(pasted_table(text), limits::gpus);
  Measurement result = result_of_square(table);
  const MeasuredMatrix matrix = std::move(result.matrices.front());
  result.matrices.clear();
  for (int row = 0; row < table.values.size(); ++row) {
    bool has_figure = false;
    for (int column = 0; column < table.values.size(); ++column) {
      const std::optional<double> value = matrix.cells[row][column].value;
      has_figure = has_figure || (row != column && (value || matrix.cells[column][row].value));
      if (row == column || !value) continue;
      result.runs.push_back({.test = "bandwidth",
                             .ends = {{table.labels[row]}, {table.labels[column]}},
                             .one_way = !matrix.bidirectional,
                             .value = value});
    }
    if (!has_figure) result.add_trouble(TroubleKind::unread, table.name(row) + " has no figure");
  }
  return finished(std::move(result), "a figure for some pair of hosts");
}

}  // namespace gputopo
