#include "plan/measured/fitted_topology.hpp"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "gputopo/limits.hpp"
#include "model/failing_share.hpp"
#include "model/matrix_machine.hpp"
#include "plan/measured/pair_figures.hpp"

namespace gputopo {
namespace {

constexpr double dead_rate = 0.001;  // a link cannot have the rate 0

using PartPair = std::pair<PartId, PartId>;

std::string source_note(const Measurement& measurement, const MeasuredMatrix& matrix) {
  std::vector<std::string> facts{printable(measurement.name)};
  if (!matrix.method.empty()) facts.push_back(printable(matrix.method));
  if (matrix.bytes) facts.push_back(format_size(*matrix.bytes));
  facts.emplace_back(matrix.bidirectional ? "both ways at once" : "one way");
  if (matrix.concurrent) facts.emplace_back("several pairs at once");
  if (matrix.peer_access == false) facts.emplace_back("without peer access");
  return "rates between GPUs are measured: " + join(facts, ", ");
}

// The measured GPUs with their ids. Each pair has a link, whose rate is replaced later.
Topology bare_machine(const Measurement& measurement, const MeasuredMatrix& matrix) {
  if (std::ranges::any_of(matrix.rows, [&](const End& end) {
        return matrix.row_kind == EndKind::rank && !end.host.empty();
      })) {
    throw InputError(
        say("its rows are ranks, which are not a node's GPU numbers; add {}", Option::topology));
  }
  std::map<int, const End*> ends;
  for (const End& end : matrix.rows) ends.emplace(end.index, &end);
  for (const End& end : matrix.columns) ends.emplace(end.index, &end);
  BandwidthMatrix even{std::vector(ends.size(), std::vector(ends.size(), 1.0))};
  for (const auto& [index, end] : ends) even.indices.push_back(index);
  Machine machine = describe_matrix(even);
  machine.notes.clear();  // they say that each pair has its rate to itself
  machine.name = measurement.name.substr(0, limits::name_bytes);
  std::vector<PciAddress> taken;  // partitions share an address
  for (Gpu& gpu : machine.gpus) {
    const End& end = *ends.at(gpu.index);
    gpu.model = end.model;
    gpu.uuid = end.uuid;
    if (!end.bus_id || has(taken, *end.bus_id)) continue;
    machine.parts[gpu.part].bus_id = taken.emplace_back(*end.bus_id);
  }
  return Topology(std::move(machine));
}

/// Writes measured figures into a copy of a machine's description.
class RateFitter {
 public:
  RateFitter(const Topology& wired, PairFigures figures)
      : wired_(wired), figures_(std::move(figures)), machine_(wired.description()) {
    for (const auto& [pair, found] : figures_) {
      if (found.gbps) slowest_ = std::min(slowest_.value_or(*found.gbps), *found.gbps);
    }
    if (!slowest_) throw InputError("no pair of this machine's GPUs has a figure; measure again");
    record_pairs();
  }

  // A link carries at least what its fastest pair attained, and is rated by its slower direction.
  Machine shared_links() {
    const std::vector<std::optional<double>> rates = link_rates();
    const double share = typical_share(rates);
    record_staging();
    machine_.wiring.clear();
    for (int position = 0; position < count_of(rates); ++position) {
      const Link& link = wired_.links()[position];
      if (is_direct(link) && rates[position] == dead_rate) continue;
      set_rate(link, rates[position] ? Rate{*rates[position], Origin::reported}
                                     : unmeasured_rate(link, share));
    }
    for (const auto& [parts, gbps] : device_rates(false)) {
      if (parts.first == parts.second) set_internal(parts.first, gbps);
    }
    return std::move(machine_);
  }

  Machine pair_links(Objective objective) {
    std::erase_if(machine_.wiring, [&](const Wiring& wiring) {
      return wired_.part(wiring.a).kind != PartKind::numa &&
             wired_.part(wiring.b).kind != PartKind::numa;
    });
    for (Gpu& gpu : machine_.gpus) gpu.fabric_unknown = false;
    for (const auto& [parts, gbps] : device_rates(objective == Objective::mean)) {
      if (parts.first == parts.second) {
        set_internal(parts.first, gbps);
      } else if (gbps != dead_rate || objective != Objective::ring) {
        const Rate rate = gbps ? Rate{*gbps, Origin::reported} : Rate{*slowest_, Origin::assumed};
        machine_.wiring.push_back({parts.first, parts.second, LinkKind::given, 1, rate});
        if (!gbps) machine_.note("pairs that were not measured are taken to be like the slowest");
      }
    }
    if (objective == Objective::ring)
      machine_.note("the wiring is unknown, so each GPU's pairs are taken to share its best rate");
    // A matrix's way through the host is a guess, which must not outrank a measured pair.
    for (const Gpu& gpu : wired_.gpus()) {
      if (wired_.nics().empty() && wired_.uplink(gpu.part)->peak.origin == Origin::assumed) {
        machine_.parts[gpu.part].uplink = Rate{std::max(dead_rate, *slowest_ / 2), Origin::assumed};
      }
    }
    return std::move(machine_);
  }

  // `fitted` is null where each pair has a link of its own, which shows any slowness.
  std::vector<MeasuredFlaw> flaws_beside(const Topology* fitted) const {
    std::vector<MeasuredFlaw> flaws;
    // By pair, its worse direction. A copy that went wrong has no rate, and so comes first.
    std::map<std::pair<int, int>, std::tuple<FlawKind, std::optional<double>, std::string>> worst;
    std::set<PartId> measured;
    for (const auto& [pair, found] : figures_) {
      measured.insert({wired_.gpu(pair.first).part, wired_.gpu(pair.second).part});
      std::optional flaw = FlawKind::faulty_pair;
      if (found.gbps) {
        flaw = fitted ? unexplained_slowness(*fitted, fitted->gpu(pair.first),
                                             fitted->gpu(pair.second), found)
                      : std::nullopt;
      }
      if (!flaw) continue;
      const std::tuple seen(*flaw, found.gbps, found.fault);
      auto& kept = worst.try_emplace(std::minmax(pair.first, pair.second), seen).first->second;
      kept = std::min(kept, seen);
    }
    for (const auto& [pair, seen] : worst) {
      const auto& [flaw, gbps, fault] = seen;
      const std::string what = gbps ? "a copy gave only " + figure(*gbps) + " GB/s" : fault;
      flaws.push_back({flaw, pair.first, pair.second,
                       fmt::format("between GPUs {} and {}, {}", pair.first, pair.second, what)});
    }
    for (const Gpu& gpu : wired_.gpus()) {
      if (measured.insert(gpu.part).second)
        flaws.push_back({FlawKind::unmeasured, gpu.index, gpu.index});
    }
    return flaws;
  }

 private:
  void record_pairs() {
    std::map<std::pair<int, int>, double> slower;
    for (const auto& [pair, found] : figures_) {
      const double gbps = found.gbps.value_or(0);
      double& kept = slower.try_emplace(std::minmax(pair.first, pair.second), gbps).first->second;
      kept = std::min(kept, gbps);
    }
    machine_.measured_pairs.clear();
    for (const auto& [pair, gbps] : slower) {
      machine_.measured_pairs.push_back({pair.first, pair.second, gbps});
    }
  }

  // Rings then stage what the test staged.
  void record_staging() {
    for (const auto& [pair, found] : figures_) {
      const Gpu& from = wired_.gpu(pair.first);
      const Gpu& to = wired_.gpu(pair.second);
      if (found.staged && !wired_.route(from, to).on_fabric()) {
        machine_.observations.push_back({Sign::peer_access_off, from.part, to.part});
      }
    }
  }

  bool is_direct(const Link& link) const {
    return wired_.part(link.a).kind == PartKind::gpu && wired_.part(link.b).kind == PartKind::gpu;
  }

  std::vector<std::optional<double>> link_rates() const {
    // By channel. What a pair gave on a link of its own outweighs a longer path, which is a guess.
    std::vector<std::optional<std::pair<bool, double>>> best(2 * wired_.links().size());
    for (const auto& [pair, found] : figures_) {
      for (const Step step : found.path.steps) {
        const std::optional evidence =
            std::pair(found.path.steps.size() == 1,
                      std::max(dead_rate, found.gbps.value_or(0) * found.copies_on(step)));
        best[step.channel()] = std::max(best[step.channel()], evidence);
      }
    }
    std::vector<std::optional<double>> rates(wired_.links().size());
    for (int channel = 0; channel < count_of(best); ++channel) {
      if (const auto& seen = best[channel]) {
        rates[channel / 2] = std::min(rates[channel / 2].value_or(seen->second), seen->second);
      }
    }
    return rates;
  }

  double typical_share(const std::vector<std::optional<double>>& rates) const {
    std::vector<double> shares;
    for (int position = 0; position < count_of(rates); ++position) {
      const Link& link = wired_.links()[position];
      if (is_fabric(link) && rates[position] > dead_rate) {
        shares.push_back(*rates[position] / link.peak.gbps);
      }
    }
    std::ranges::sort(shares);
    return shares.empty() ? 1 : std::min(1.0, shares[(shares.size() - 1) / 2]);
  }

  bool is_fabric(const Link& link) const {
    return link.kind != LinkKind::pcie && wired_.part(link.a).kind != PartKind::numa &&
           wired_.part(link.b).kind != PartKind::numa;
  }

  // At its full peak, a GPU link that was left out would beat every measured one.
  Rate unmeasured_rate(const Link& link, double share) {
    if (!is_fabric(link)) return {link.peak.gbps, std::max(link.peak.origin, Origin::nominal)};
    machine_.note(
        fmt::format("GPU links that were not measured are taken at {:.0f}% of their nominal rate",
                    100 * share));
    return {link.peak.gbps * share, Origin::assumed};
  }

  void set_rate(const Link& link, Rate rate) {
    if (link.kind == LinkKind::pcie) {
      machine_.parts[link.b].uplink = rate;
    } else {
      rate.gbps /= link.count;
      machine_.wiring.push_back({link.a, link.b, link.kind, link.count, rate});
    }
  }

  void set_internal(PartId part, std::optional<double> gbps) {
    if (gbps) machine_.parts[part].internal = Rate{*gbps, Origin::reported};
  }

  // For each pair of devices that can reach each other: the mean or the lowest of its figures.
  std::map<PartPair, std::optional<double>> device_rates(bool mean) const {
    std::map<PartPair, std::vector<double>> samples;
    for (const Gpu& from : wired_.gpus()) {
      for (const Gpu& to : wired_.gpus()) {
        if (&from == &to) continue;
        const auto found = figures_.find({from.index, to.index});
        if (found == figures_.end() && wired_.route(from, to).kind == PathKind::network) continue;
        auto& list = samples[std::minmax(from.part, to.part)];
        if (found != figures_.end()) list.push_back(found->second.gbps.value_or(dead_rate));
      }
    }
    std::map<PartPair, std::optional<double>> rates;
    for (const auto& [parts, list] : samples) {
      std::optional<double>& rate = rates[parts];
      if (list.empty()) continue;
      rate = std::max(dead_rate, std::ranges::min(list));
      if (!mean || rate == dead_rate) continue;
      double sum = 0;
      for (const double gbps : list) sum += gbps;
      rate = sum / count_of(list);
    }
    return rates;
  }

  // No link's rate can show that one pair alone is slow, and a ring prefers any GPU link to PCIe.
  static std::optional<FlawKind> unexplained_slowness(const Topology& fitted, const Gpu& from,
                                                      const Gpu& to, const PairFigure& found) {
    const Route route = found.path.on_fabric() ? fitted.copy_route(from, to)
                        : found.staged         ? fitted.staged_route(from, to)
                                               : fitted.host_route(from.part, to.part);
    double by_links = route.peak.value_or(Rate{}).gbps;
    if (found.staged) {
      const PairFigure refitted{.path = route, .both_ways = found.both_ways};
      for (const Step step : route.steps)
        by_links = std::min(by_links, fitted.capacity(step) / refitted.copies_on(step));
    }
    const double by_host = fitted.host_route(from.part, to.part).peak.value_or(Rate{}).gbps;
    const bool under_pcie = route.kind == PathKind::direct && *found.gbps < by_host / 4;
    // Healthy paths through a CPU differ more than those through a switch.
    const bool fails = route.kind == PathKind::switched ? *found.gbps <= failing_share * by_links
                                                        : *found.gbps < by_links / 2;
    if (fails || under_pcie) return FlawKind::faulty_pair;
    return *found.gbps < near_share * by_links ? std::optional(FlawKind::slow_pair) : std::nullopt;
  }

  const Topology& wired_;
  PairFigures figures_;
  Machine machine_;
  std::optional<double> slowest_;
};

bool shows_wires(const Topology& topology) {
  return std::ranges::none_of(topology.gpus(), &Gpu::fabric_unknown) &&
         std::ranges::count(topology.links(), LinkKind::given, &Link::kind) == 0;
}

}  // namespace

Topology fitted_topology(const Measurement& measurement, const std::optional<Topology>& machine,
                         Objective objective) {
  return naming(printable(measurement.name), [&] {
    const MeasuredMatrix& matrix = planning_matrix(measurement);
    const std::optional<Topology>& known = machine ? machine : measurement.topology;
    const Topology wired = known ? *known : bare_machine(measurement, matrix);
    RateFitter fitter(wired, pair_figures(measurement, matrix, wired));
    const bool shared = objective == Objective::ring && shows_wires(wired);
    Machine fitted = shared ? fitter.shared_links() : fitter.pair_links(objective);
    fitted.measured = true;
    fitted.notes.insert(fitted.notes.begin(), source_note(measurement, matrix));
    const Topology topology(std::move(fitted));
    return topology.with_flaws(fitter.flaws_beside(shared ? &topology : nullptr));
  });
}

bool is_measured(const Topology& topology) { return topology.description().measured; }

}  // namespace gputopo
