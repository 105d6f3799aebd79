#include <set>

#include "base/collections.hpp"
#include "gputopo/ops/pairs.hpp"
#include "gputopo/report.hpp"
#include "promises.hpp"
#include "render/hosts.hpp"

namespace gputopo::fuzz {
namespace {

const Network& small_tree() {
  static const Network tree = parse_network(
      "SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[4-6]\nSwitchName=c Nodes=n[7-8]\n"
      "SwitchName=p Switches=a,b\nSwitchName=q Switches=c\nSwitchName=top Switches=p,q\n",
      "tree");
  return tree;
}

void judge_runs(const Measurement& result, const std::optional<Network>& network) {
  const HostVerdict verdict = check_hosts(host_runs(result), network);
  for (const JudgedRun& run : verdict.runs) {
    require(!run.blamed || run.standing >= RunStanding::slow, "only a bad run has a culprit");
    require(run.standing < RunStanding::slow || !verdict.findings.empty(), "a bad run is told");
  }
  to_json(verdict).dump();
}

void plan_after(const Measurement& result) {
  const PairPlan plan = ops::choose_pairs(
      {.network = {.network = small_tree()}, .after = {result}, .environment = {}});
  for (const PairRound& round : plan.rounds) {
    std::set<std::string> hosts;
    for (const HostPair& pair : round) hosts.insert({pair.from, pair.to});
    require(hosts.size() == 2 * round.size(), "the pairs of a round are disjoint");
  }
  to_text(plan);
}

}  // namespace

// The first line is the file's name.
void read_host_results(std::string_view input) {
  const std::size_t line = std::min(input.find('\n'), input.size());
  const Measurement result =
      parse_measurement(input.substr(line), std::string(input.substr(0, line)));
  const auto read_back = [&] {
    require(parse_measurement(measurement_text(result)).runs.size() == result.runs.size(),
            "stored runs are read back");
  };
  use_one(input,
          {[&] { judge_runs(result, std::nullopt); }, [&] { judge_runs(result, small_tree()); },
           [&] { plan_after(result); }, [&] { render_report({{result}}, ReportFormat::svg); },
           [&] { require_readable(read_back); }});
}

}  // namespace gputopo::fuzz
