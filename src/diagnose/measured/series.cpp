#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/collections.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "diagnose/measured/rules.hpp"
#include "model/failing_share.hpp"
#include "plan/predict/curves.hpp"
#include "plan/predict/series_prediction.hpp"

namespace gputopo::diagnose {
namespace {

// Below this size the host and the software set much of the time, and a slow link hides.
constexpr std::int64_t large_collective_bytes = std::int64_t{128} << 20;
// osu_bw keeps many messages in flight, and so nears its rate much sooner.
constexpr std::int64_t large_pair_bytes = std::int64_t{1} << 20;
constexpr std::size_t sweep_sizes_judged = 3;

constexpr double sweep_is_foreign_at = 2;

constexpr double pair_share_of_nic = 0.9;
constexpr double pair_share_of_link = 0.75;
// A modest rate for ranks that copy through one host's memory. osu_bw does not say if they did.
constexpr double shared_memory_gbps = 5;

struct SweepVerdict {
  Status status = Status::unchecked;
  Message message;
  Message next_step;
};

// Both are shares of the expected rate. The wider a range, the less is known of its end, and so
// the further below it a run must be to fail.
Status status_of_sweep_share(double share, double least_healthy = least_healthy_share) {
  if (share > least_healthy) return Status::pass;
  const double as_far_again = least_healthy - (least_healthy_share - least_healthy);
  const double fails_at = std::min(failing_share, std::max(as_far_again, least_healthy / 3));
  return share <= fails_at ? Status::fail : Status::warn;
}

// Positions of the sizes from `least` up that have a figure, the largest first.
std::vector<std::size_t> largest_sweep_sizes(const Series& series, std::int64_t least) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < std::min(series.bytes.size(), series.values.size()); ++i) {
    if (series.bytes[i] >= least && series.values[i]) found.push_back(i);
  }
  std::ranges::sort(found, std::greater{}, [&](std::size_t i) { return series.bytes[i]; });
  found.resize(std::min(found.size(), sweep_sizes_judged));
  return found;
}

// The median, so that one disturbed size decides nothing. Of two, it is the higher.
template <class Key>
std::size_t typical_sweep_size(std::vector<std::size_t> positions, Key key) {
  std::ranges::sort(positions, {}, key);
  return positions[positions.size() / 2];
}

std::string sweep_evidence(const Series& series, std::size_t at) {
  return fmt::format("{} reaches {} GB/s at {}", series.name, figure(series.values[at].value_or(0)),
                     format_size(series.bytes[at]));
}

SweepVerdict sweep_too_small(const Series& series, std::int64_t least, Message next_step) {
  return {Status::unchecked,
          fmt::format("{} has no figure at {} or more, and smaller messages do not fill a link",
                      series.name, format_size(least)),
          std::move(next_step)};
}

SweepVerdict judge_collective_sweep(const Measurement& result, const Series& series,
                                    const Topology* topology) {
  if (!topology) {
    return {Status::unchecked, series.name + " has no topology to predict its rate from",
            "name the machine that it ran on as the source"};
  }
  auto sizes = largest_sweep_sizes(series, large_collective_bytes);
  if (sizes.empty()) return sweep_too_small(series, large_collective_bytes, "run it with -e 2G");
  const SeriesPrediction prediction = predict_series(result, series, topology);
  std::erase_if(sizes, [&](std::size_t i) { return prediction.values[i].value_or(0) <= 0; });
  if (sizes.empty()) {
    return {Status::unchecked, series.name + " is not judged. " + prediction.basis, ""};
  }
  const auto share_at = [&](std::size_t i) {
    return series.values[i].value_or(0) / prediction.values[i].value_or(1);
  };
  const std::size_t at = typical_sweep_size(sizes, share_at);
  const double share = share_at(at);
  const double predicted = prediction.values[at].value_or(1);
  const PredictedRange range = prediction.ranges[at];
  const Message message =
      fmt::format("{}, {:.0f}% of the predicted {}; healthy runs reach {} to {}. ",
                  sweep_evidence(series, at), 100 * share, figure(predicted), figure(range.low),
                  figure(range.high)) +
      prediction.basis;
  if (share >= sweep_is_foreign_at && share * predicted > range.high) {
    return {Status::unchecked, message, "this machine cannot be so fast: check the source"};
  }
  const Status status = status_of_sweep_share(share, range.low / predicted);
  if (status == Status::pass) return {status, message, ""};
  if (!prediction.doubt.empty()) return {Status::warn, message, prediction.doubt};
  return {status, message,
          series.nodes > 1
              ? "run it with NCCL_DEBUG=INFO, and see that it uses the fast network (not "
                "NET/Socket) and GPUDirect RDMA; then run it on each node alone"
              : "run 'gputopo check' and 'gputopo measure' on the node to find the slow link"};
}

struct PairPath {
  double gbps = 0;  ///< What a healthy one attains.
  std::string name;
};

// The fastest, since a node often has a slow NIC for management too.
std::optional<PairPath> pair_path_by_network(const Topology& topology) {
  double fastest = 0;
  for (const Nic& nic : topology.nics()) {
    if (!nic.peak) continue;
    const Link* slot = topology.uplink(nic.part);
    fastest = std::max(fastest, slot ? std::min(nic.peak->gbps, slot->peak.gbps) : nic.peak->gbps);
  }
  if (fastest <= 0) return std::nullopt;
  return PairPath{pair_share_of_nic * fastest, "a NIC"};
}

std::optional<PairPath> pair_path_in_node(const Topology& topology) {
  std::optional<PairPath> slowest;
  for (const Gpu& from : topology.gpus()) {
    for (const Gpu& to : topology.gpus()) {
      const auto peak = from.index < to.index ? topology.route(from, to).peak : std::nullopt;
      if (!peak) continue;
      const double gbps = pair_share_of_link * peak->gbps;
      if (!slowest || gbps < slowest->gbps) slowest = {gbps, "the slowest pair of GPUs"};
    }
  }
  return slowest;
}

// The slowest that the two ranks may have used.
std::optional<PairPath> pair_path_of(const Series& series, const Topology& topology) {
  if (series.nodes == 1) return pair_path_in_node(topology);
  auto network = pair_path_by_network(topology);
  if (series.nodes || !network) return network;
  const auto inside = pair_path_in_node(topology);
  return inside && inside->gbps < network->gbps ? inside : network;
}

SweepVerdict judge_pair_sweep(const Series& series, const Topology* topology, bool is_mpi) {
  const auto sizes = largest_sweep_sizes(series, large_pair_bytes);
  if (sizes.empty())
    return sweep_too_small(series, large_pair_bytes,
                           is_mpi ? "run it with -m 4194304" : "run it with -a");
  const auto rate_at = [&](std::size_t i) { return series.values[i].value_or(0); };
  const std::size_t at = typical_sweep_size(sizes, rate_at);
  const std::string evidence = sweep_evidence(series, at);
  const std::string mend =
      is_mpi
          ? "see that MPI uses the fast network, not TCP, and is GPU-aware"
          : "check the rates of both ports and their slots, and that the memory is near each NIC";
  const bool slow_anywhere = rate_at(at) <= failing_share * shared_memory_gbps;
  const auto path = topology ? pair_path_of(series, *topology) : std::nullopt;
  if (!path) {
    if (slow_anywhere) {
      return {Status::warn, evidence + ", which is slow for a GPU cluster's network or links",
              mend + "; a source with the machine's NICs gives a verdict"};
    }
    return {Status::unchecked, evidence + ", but the rate of its NIC or link is unknown",
            say("name the machine that it ran on as the source, and give {}", Option::nodes)};
  }
  const double share = rate_at(at) / path->gbps;
  const std::string message = fmt::format("{}, where {} of {} should attain {}", evidence,
                                          path->name, topology->name(), figure(path->gbps));
  const Status status = status_of_sweep_share(share);
  if (status == Status::pass) return {status, message, ""};
  if (series.nodes > 1 || slow_anywhere) return {status, message, mend};
  return {Status::warn, message + "; host buffers in one node can be as slow",
          mend + say("; give {} if it ran between nodes", Remedy{Option::nodes, "2"})};
}

SweepVerdict judge_sweep(const Measurement& result, const Series& series,
                         const Topology* topology) {
  if (const auto clash = topology ? clash_of_models(result, *topology) : std::nullopt) {
    return {Status::unchecked, *clash + ", so they are not judged",
            "name the machine that it ran on as the source"};
  }
  if (series.unit != Unit::gbps) {
    return {Status::unchecked, series.name + " is a latency, of which a topology says nothing", ""};
  }
  return series.collective.empty()
             ? judge_pair_sweep(series, topology, !result.tool.starts_with("ib_"))
             : judge_collective_sweep(result, series, topology);
}

// `all-reduce, 8 ranks` gives `all-reduce-8-ranks`.
std::string sweep_key(const Series& series) {
  std::string name = lower(series.name);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, ' ');
  const auto words = split_words(name);
  return words.empty() ? "sweep" : join({words.begin(), words.end()}, "-");
}

}  // namespace

void check_series(const Measurement& measurement, const Topology* topology,
                  std::optional<int> nodes, Findings& findings) {
  std::map<std::string, int> runs;
  for (Series series : measurement.series) {
    Blame blamed{sweep_key(series), series.name};
    if (const int run = ++runs[blamed.key]; run > 1) blamed.key += fmt::format("-run{}", run);
    if (series.wrong_bytes) {
      findings.rule("wrong-bytes")
          .add(Status::fail, blamed, series.name + " delivered wrong data",
               "keep jobs off these nodes, and run 'gputopo measure' on each");
    }
    if (series.from_matrices) continue;  // those are judged cell by cell
    if (nodes) assume_nodes(series, *nodes);
    SweepVerdict verdict = judge_sweep(measurement, series, topology);
    if (nodes && nodes != series.nodes) {
      verdict.message += say(" (The file lists {}, so {} is not used.)",
                             counted(series.nodes.value_or(0), "node"), Option::nodes);
    }
    findings.rule(series.collective.empty() ? "pair-sweep" : "collective")
        .add(verdict.status, blamed, verdict.message, verdict.next_step);
  }
}

}  // namespace gputopo::diagnose
