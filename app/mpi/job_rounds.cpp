#include "job_rounds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "gputopo/job_placement.hpp"
#include "gputopo/ops/pairs.hpp"
#include "network_flags.hpp"
#include "source.hpp"
#include "world.hpp"

namespace gputopo::app {
namespace {

// What a rank sent, in a form that MPI can carry.
struct Sent {
  Outcome outcome = Outcome::missing;
  double gbps = 0;
};

// Slurm's topology and scontrol know a node only by Slurm's name. Under mpirun that variable may
// be the first node's, so it counts only where srun started every rank itself.
std::string host_name_in_job(Environment environment, const std::string& own) {
  const std::string_view node = environment["SLURMD_NODENAME"];
  const bool from_srun = !node.empty() && parse_int(environment["SLURM_PROCID"]) == world_rank();
  return mpi::detail::on_any_rank(MPI_COMM_WORLD, !from_srun) ? own : printable(node);
}

// Spelled as `pairs` and nccl-tests do: with no first port, and no PCI function.
std::string device_of_rank(const Environment& environment, const End& own) {
  if (const auto named = named_nics(environment); named && named->nics.size() == 1) {
    const std::string& nic = named->nics.front();
    return nic.ends_with(":1") ? nic.substr(0, nic.size() - 2) : nic;
  }
  const std::string bus_id = own.bus_id ? own.bus_id->str() : "";
  return bus_id.substr(0, bus_id.find('.'));
}

std::string run_text(const HostRun& run) {
  std::vector<std::string> ends;
  ends.reserve(run.ends.size());
  for (const HostEnd& end : run.ends)
    ends.push_back(end.device.empty() ? end.host : end.device + " of " + end.host);
  return join(ends, " to ");
}

}  // namespace

JobRounds::JobRounds(const Arguments& arguments, const RankTest& test) : test_(test) {
  seat_ranks();
  on_all_ranks([&] {
    if (world_rank() != 0) return;
    if (ranks_of_.size() < 2) {
      throw InputError(fmt::format(
          "all ranks are on {}, and rounds pair hosts; use 2 or more, or measure without rounds",
          ends_.front().host));
    }
    even_out_hosts();
    plan(arguments);
  });
  count_ = mpi::detail::reduce(MPI_COMM_WORLD, count_of(rounds_), MPI_MAX);
}

void JobRounds::seat_ranks() {
  const Environment environment = current_environment();
  const PlaceOnNode place = place_on_node();
  const auto names =
      job_node_names(place.local_rank == 0, host_name_in_job(environment, test_.own.host));
  const auto nodes = mpi::detail::gather<std::vector<int>>(MPI_COMM_WORLD, {&place.first_rank, 1});
  const auto devices = gather_text(device_of_rank(environment, test_.own));
  for (int rank = 0; rank < count_of(nodes); ++rank) {
    ends_.push_back({names.at(nodes[rank].front()), devices[rank]});
    ranks_of_[ends_.back().host].push_back(rank);
  }
}

// Ranks may share a NIC, so runs are alike only where as many of them send at once.
void JobRounds::even_out_hosts() {
  const auto fewest =
      std::ranges::min_element(ranks_of_, {}, [](const auto& host) { return host.second.size(); });
  const int width = count_of(fewest->second);
  if (const int idle = count_of(ends_) - width * count_of(ranks_of_); idle > 0) {
    note(fmt::format("{} has only {}, which leaves out {} of other hosts; start as many on each",
                     fewest->first, counted(width, "rank"), counted(idle, "rank")));
  }
  for (auto& [host, ranks] : ranks_of_) {
    ranks.resize(width);
    for (int seat = 0; seat < width; ++seat) {
      std::string& device = ends_[ranks[seat]].device;
      if (device.empty() && width > 1) device = fmt::format("rank {}", seat);
    }
  }
  test_name_ = fmt::format("MPI between {} buffers, {} a host", test_.on_gpu ? "GPU" : "host",
                           counted(width, "rank"));
}

void JobRounds::plan(const Arguments& arguments) {
  check_inputs(arguments, arguments.texts("--after"));
  std::vector<std::string> hosts;
  hosts.reserve(ranks_of_.size());
  for (const auto& [host, ranks] : ranks_of_) hosts.push_back(host);
  std::ranges::sort(hosts, natural_less);
  ops::PairsRequest request{.network = network_of(arguments), .among = hosts};
  for (const std::string& path : arguments.texts("--after")) request.after.emplace_back(path);
  PairPlan chosen = ops::choose_pairs(request);
  for (const Message& warning : chosen.warnings) note(warning);
  rounds_ = std::move(chosen.rounds);
}

void JobRounds::note(const Message& warning) {
  warn(warning);
  notes_.push_back(warning.worded(as_flag));
}

std::vector<Meeting> JobRounds::meetings_of(const PairRound& round) const {
  std::vector<Meeting> meetings(ends_.size());
  for (const HostPair& pair : round) {
    const std::vector<int>& from = ranks_of_.at(pair.from);
    const std::vector<int>& to = ranks_of_.at(pair.to);
    for (std::size_t seat = 0; seat < from.size(); ++seat) {
      meetings[from[seat]] = {to[seat], true};
      meetings[to[seat]] = {from[seat], false};
    }
  }
  return meetings;
}

std::vector<HostRun> JobRounds::run(int round) const {
  std::vector<Meeting> meetings;
  on_all_ranks([&] {
    if (world_rank() == 0) meetings = meetings_of(rounds_.at(round));
  });
  Meeting own;
  mpi::detail::check(MPI_Scatter(meetings.data(), sizeof own, MPI_BYTE, &own, sizeof own, MPI_BYTE,
                                 0, MPI_COMM_WORLD));
  std::vector<HostRun> runs;
  for (const std::uint64_t size : test_.sizes) {
    const Cell cell = measure_meeting(test_.buffer, static_cast<int>(size), test_.windows, own);
    const Sent sent{cell.outcome, cell.value.value_or(0)};
    const auto all = mpi::detail::gather<std::vector<Sent>>(MPI_COMM_WORLD, {&sent, 1});
    for (int rank = 0; rank < count_of(all); ++rank) {
      if (meetings[rank].partner < 0) continue;
      const auto [outcome, gbps] = all[rank].front();
      runs.push_back({.test = test_name_,
                      .ends = {ends_[rank], ends_[meetings[rank].partner]},
                      .one_way = true,
                      .bytes = static_cast<std::int64_t>(size),
                      .outcome = outcome,
                      .value = outcome == Outcome::measured ? std::optional(gbps) : std::nullopt});
    }
  }
  return runs;
}

std::string round_summary(int round, const std::vector<HostRun>& runs) {
  const std::int64_t bytes = runs.empty() ? 0 : runs.back().bytes.value_or(0);
  std::vector<std::pair<double, std::string>> rates;
  std::vector<std::string> failed;
  for (const HostRun& run : runs) {
    if (run.bytes == bytes && run.value) rates.emplace_back(*run.value, run_text(run));
    if (!run.value) add_once(failed, run_text(run));
  }
  std::ranges::sort(rates);
  std::string text;
  if (!rates.empty()) {
    text = fmt::format("Round {}: {} at {}, median {:.3g} GB/s, lowest {:.3g} from {}\n", round + 1,
                       counted(count_of(rates), "run"), format_size(bytes),
                       rates[rates.size() / 2].first, rates.front().first, rates.front().second);
  }
  if (!failed.empty())
    text += fmt::format("Round {}: failed from {}\n", round + 1, some_names(failed));
  return text;
}

}  // namespace gputopo::app
