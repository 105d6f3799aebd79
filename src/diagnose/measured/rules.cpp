#include "diagnose/measured/rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/host_check.hpp"
#include "model/measured_ends.hpp"

namespace gputopo {
namespace diagnose {
namespace {

void report_trouble(const Measurement& measurement, TroubleKind kind, Rule rule, Status status,
                    const char* next_step) {
  const auto first = std::ranges::find(measurement.troubles, kind, &Trouble::kind);
  if (first == measurement.troubles.end()) return;
  const auto more = std::ranges::count(measurement.troubles, kind, &Trouble::kind) - 1;
  rule.add(status, {},
           printable(first->text) + (more > 0 ? fmt::format(" (and {} more)", more) : ""),
           next_step);
}

// One host's fault ends the run on all, so the log's hosts are named and none is blamed.
void report_unfinished(const Measurement& measurement, Rule rule) {
  constexpr std::size_t most_named = 8;
  std::vector<std::string> places;
  const Trouble* first = nullptr;
  const Trouble* placed = nullptr;
  for (const Trouble& trouble : measurement.troubles) {
    if (trouble.kind != TroubleKind::run_failed) continue;
    if (!first) first = &trouble;
    if (trouble.host.empty()) continue;
    if (!placed) placed = &trouble;
    places.push_back(trouble.host + (trouble.nic.empty() ? "" : " (NIC " + trouble.nic + ")"));
  }
  if (!first) return;
  if (places.size() > most_named) {
    places.resize(most_named);
    places.emplace_back("others");
  }
  const std::string message =
      placed ? "after errors on " + join(places, ", ") + ", " + placed->text : first->text;
  rule.add(Status::fail, {}, printable(message),
           placed ? "check those hosts and their peers, then run it again"
                  : "if the log is whole, run it again with the tool's debug output on");
}

void check_pairs(const Measurement& measurement, const Topology* topology, Findings& findings) {
  check_matrices(measurement, topology, findings);
  check_missing_pairs(measurement, findings.rule("measured-missing"));
}

// GPU 5 of one host is not GPU 5 of the next, so each host is a source of its own.
std::vector<Finding> check_each_host(const Measurement& measurement,
                                     const std::vector<std::string>& hosts,
                                     const Topology* topology) {
  std::vector<Finding> all;
  for (const std::string& host : hosts) {
    Measurement own{.name = measurement.name + ":" + printable(host),
                    .troubles = measurement.troubles};
    for (const MeasuredMatrix& matrix : measurement.matrices) {
      if (matrix.rows[0].host == host) own.matrices.push_back(matrix);
    }
    Findings findings(own.name);
    check_pairs(own, topology, findings);
    append(all, std::move(findings).take());
  }
  return all;
}

void check_troubles(const Measurement& measurement, Findings& findings) {
  report_trouble(measurement, TroubleKind::wrong_data, findings.rule("measured-wrong-bytes"),
                 Status::fail, "keep jobs off this node; 'gputopo measure' names the pair");
  report_unfinished(measurement, findings.rule("measured-unfinished"));
  report_trouble(measurement, TroubleKind::unread, findings.rule("measured-unread"),
                 Status::unchecked, "give the tool's whole output, with no line wrapped or cut");
}

}  // namespace
}  // namespace diagnose

std::vector<Finding> check_measurement(const Measurement& measurement,
                                       const MeasuredCheck& options) {
  const auto& known = options.topology ? options.topology : measurement.topology;
  const Topology* topology = known ? &*known : nullptr;
  diagnose::Findings findings(measurement.name);
  const auto hosts = separate_hosts(measurement);
  std::vector<Finding> all = diagnose::check_each_host(measurement, hosts, topology);
  // A result with no figures at all is unchecked, and this says why.
  const bool says_why = !measurement.series.empty() || !measurement.runs.empty() ||
                        measurement.has_trouble(TroubleKind::run_failed);
  if (hosts.empty() && (!measurement.matrices.empty() || !says_why)) {
    diagnose::check_pairs(measurement, topology, findings);
  }
  check_series(measurement, topology, options.nodes, findings);
  check_totals(measurement.totals, findings.rule("measured-total"));
  diagnose::check_troubles(measurement, findings);
  append(all, std::move(findings).take());
  if (options.compare_runs) add_host_findings(check_hosts(host_runs(measurement)), all);
  return all;
}

}  // namespace gputopo
