#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/blame.hpp"
#include "model/failing_share.hpp"

/// The stages of judging matrices: cells become samples, samples get verdicts, parts get the blame.
namespace gputopo::diagnose {

/// A GPU or a rank. Host memory has no key.
struct Endpoint : Blame {
  std::string model;

  std::optional<int> gpu() const { return gpus.empty() ? std::nullopt : std::optional(gpus[0]); }
};

enum class Basis { like, route };

struct Sample {
  const MeasuredMatrix* matrix = nullptr;
  const Cell* cell = nullptr;
  std::shared_ptr<const Endpoint> from;  ///< Shared by its row, since cells can number a million.
  std::shared_ptr<const Endpoint> to;
  /// Set where the topology tells how the data travels.
  std::optional<CellPeak> path;
  std::string node;  ///< Set where one node's topology stands for several.
  bool local = false;
  bool across_hosts = false;
  /// GB/s, or the inverse of a latency. It is 0 for a sample that cannot be judged.
  double speed = 0;

  Status status = Status::unchecked;
  Basis basis = Basis::like;
  double reference = 0;  ///< The speed that a slow sample fell short of.
  bool may_be_design = false;

  bool is_bad() const { return status >= Status::warn; }
  bool is_latency() const { return matrix->unit != Unit::gbps; }
  bool with_host() const { return from->key.empty() || to->key.empty(); }
  bool on_fabric() const { return path && path->route.on_fabric(); }
  bool has_peer_access() const {
    return matrix->peer_access.value_or(true) && cell->peer_access.value_or(true);
  }
  void add_pair_to(Blame& blamed) const {
    if (!local && from->gpu() && to->gpu())
      blamed.pairs.emplace_back(std::minmax(from->gpus[0], to->gpus[0]));
  }
  /// Unless it is assumed.
  std::optional<double> known_peak() const {
    if (!path || !path->peak || path->peak->origin == Origin::assumed) return std::nullopt;
    return path->peak->gbps;
  }
};

using SampleGroup = std::vector<Sample*>;

/// One for each cell that ran. Throws InputError if the results are of another machine.
void add_samples(const MeasuredMatrix& matrix, const Topology* topology,
                 std::vector<Sample>& samples);

/// Whether its messages are large enough, and alone enough, to fill a link.
bool can_fill_links(const MeasuredMatrix& matrix);

/// The median of the fastest tier, which holds even where most of the speeds are slow.
double healthy_speed(std::vector<double> speeds);

/// Gives a sample the verdict that its share of `reference` earns, unless it has a worse one.
void compare(Sample& sample, double reference, Basis basis, Status at_worst = Status::fail);

/// Judges one matrix's samples that have a path. Says whether any was held against its peak.
bool judge_by_route(const SampleGroup& samples, const Topology& topology);

/// Judges one matrix's samples whose wiring is unknown.
void judge_outliers(const SampleGroup& samples);

/// A warning if even the fastest copies are too slow for their GPUs, whatever the wiring.
void check_slow_throughout(const SampleGroup& samples, Rule rule);

/// Finds pairs whose copies with peer access are far slower than those staged through the host.
/// Gives those copies.
std::vector<const Sample*> check_peer_against_staged(const std::vector<Sample>& samples, Rule rule);

struct Culprit {
  Suspect part;
  std::vector<const Sample*> samples;  ///< The bad ones that it explains.
  std::vector<Suspect> lookalikes;     ///< Parts that these results cannot tell from it.
};

/// Makes one culprit of the pairs that lie between two groups of GPUs, if all of those are bad.
std::vector<Culprit> with_cuts_joined(std::vector<Culprit> culprits);

/// Few parts that between them explain every bad sample.
std::vector<Culprit> find_culprits(const std::vector<Sample>& samples, const Topology* topology);

}  // namespace gputopo::diagnose
