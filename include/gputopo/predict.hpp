#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gputopo/cluster.hpp"
#include "gputopo/cluster_rings.hpp"

namespace gputopo {

class ClusterNetwork;

enum class Collective {
  all_reduce,
  all_gather,
  reduce_scatter,
  broadcast,
  all_to_all,
  reduce,
  sendrecv
};

enum class Algorithm {
  ring,
  tree,    ///< Chains inside nodes, and the double binary tree between them.
  nvls,    ///< NVSwitches reduce and multicast inside nodes, and the tree joins them.
  direct,  ///< Each rank sends straight to those that receive from it.
};

std::string_view name_of(Collective collective);
std::string_view name_of(Algorithm algorithm);
std::vector<Collective> all_collectives();
/// Takes `all-reduce`, and also `all_reduce` and `AllReduce`. Throws InputError.
Collective parse_collective(std::string_view name);

/// Where runs on healthy hardware fall.
struct PredictedRange {
  double low = 0;
  double high = 0;
};

struct Prediction {
  Collective collective = Collective::all_reduce;
  Algorithm algorithm = Algorithm::ring;
  /// As in the size column of nccl-tests: the larger of a rank's two buffers.
  std::uint64_t bytes = 0;
  double seconds = 0;
  double busbw = 0;  ///< GB/s, as nccl-tests defines it.
  PredictedRange seconds_range;
  PredictedRange busbw_range;
};

/// From `bytes` up, `to` is the quickest algorithm, and just below it `from` is.
struct Crossover {
  Collective collective = Collective::all_reduce;
  std::uint64_t bytes = 0;
  Algorithm from = Algorithm::ring;
  Algorithm to = Algorithm::ring;
};

/// What healthy hardware should attain by NCCL's algorithms and protocols.
/// It is a model, not a measurement. Copies are cheap, and a query's cost is constant.
class CollectiveModel {
 public:
  /// `rings` are those of `cluster`. With no `network`, that is taken as non-blocking. None of
  /// them needs to outlive the model.
  CollectiveModel(const Cluster& cluster, const ClusterRings& rings,
                  const ClusterNetwork* network = nullptr);

  /// One for each algorithm that can run the collective here. One rank has none.
  std::vector<Prediction> predict(Collective collective, std::uint64_t bytes) const;
  /// The quickest of those.
  std::optional<Prediction> best(Collective collective, std::uint64_t bytes) const;
  /// Where the quickest algorithm changes between two sizes, in ascending order.
  std::vector<Crossover> crossovers(Collective collective, std::uint64_t smallest,
                                    std::uint64_t largest) const;
  /// Reasons to trust the figures less on this cluster.
  std::span<const std::string> notes() const;

  struct Data;

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace gputopo
