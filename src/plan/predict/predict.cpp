#include "gputopo/predict.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "plan/predict/curves.hpp"

namespace gputopo {

namespace {

bool has_vendor(const Cluster& cluster, Vendor vendor) {
  return std::ranges::any_of(cluster.kinds(), [&](const NodeKind& kind) {
    return std::ranges::any_of(kind.gpus,
                               [&](int gpu) { return kind.topology.gpu(gpu).vendor == vendor; });
  });
}

std::string without_separators(std::string_view name) {
  std::string word = lower(name);
  std::erase_if(word, [](char letter) { return letter == '-' || letter == '_' || letter == ' '; });
  return word;
}

}  // namespace

struct CollectiveModel::Data {
  int ranks = 0;
  std::vector<Curve> curves;
  std::vector<std::string> notes;
};

CollectiveModel::CollectiveModel(const Cluster& cluster, const ClusterRings& rings,
                                 const ClusterNetwork* network) {
  auto data = std::make_shared<Data>();
  data_ = data;
  data->ranks = cluster.ranks();
  if (!rings.peak) return;
  const ClusterCosts costs = cluster_costs(cluster, rings, network);
  data->curves = curves_of(costs, Tuning{});
  const LinkGeneration* limit = costs.worst.ring.limit;
  if (limit && !limit->compared) {
    data->notes.push_back("The predictions rest on the efficiency of " + std::string(limit->name) +
                          ", which was not compared with a run on known wiring");
  }
  if (has_vendor(cluster, Vendor::nvidia) && has_vendor(cluster, Vendor::amd)) {
    data->notes.emplace_back(
        "NCCL's and RCCL's ranks cannot form one job, so neither reaches these predictions on GPUs "
        "of two vendors");
  }
}

std::vector<Prediction> CollectiveModel::predict(Collective collective, std::uint64_t bytes) const {
  const double on_bus = static_cast<double>(bytes) / 1e9 * bus_factor(collective, data_->ranks);
  std::vector<Prediction> predictions;
  for (const Curve& curve : data_->curves) {
    if (curve.collective != collective) continue;
    const double seconds = curve.seconds(bytes);
    const PredictedRange range = curve.range(bytes);
    predictions.push_back({collective,
                           curve.algorithm,
                           bytes,
                           seconds,
                           on_bus / seconds,
                           range,
                           {on_bus / range.high, on_bus / range.low}});
  }
  return predictions;
}

std::optional<Prediction> CollectiveModel::best(Collective collective, std::uint64_t bytes) const {
  const auto predictions = predict(collective, bytes);
  if (predictions.empty()) return std::nullopt;
  return std::ranges::min(predictions, {}, &Prediction::seconds);
}

std::vector<Crossover> CollectiveModel::crossovers(Collective collective, std::uint64_t smallest,
                                                   std::uint64_t largest) const {
  const auto winner = [&](std::uint64_t bytes) {
    return best(collective, bytes).value_or(Prediction{}).algorithm;
  };
  std::vector<Crossover> found;
  // Two curves may cross more than once, so walk in small steps and bisect where the winner
  // changes.
  for (std::uint64_t low = smallest; low < largest;) {
    std::uint64_t high = low + std::min(low / 16 + 1, largest - low);
    const Algorithm from = winner(low);
    if (winner(high) != from) {
      while (high - low > 1) {
        const std::uint64_t middle = low + (high - low) / 2;
        (winner(middle) == from ? low : high) = middle;
      }
      found.push_back({collective, high, from, winner(high)});
    }
    low = high;
  }
  return found;
}

std::span<const std::string> CollectiveModel::notes() const { return data_->notes; }

std::string_view name_of(Collective collective) {
  constexpr std::array names{"all-reduce", "all-gather", "reduce-scatter", "broadcast",
                             "all-to-all", "reduce",     "sendrecv"};
  return names.at(static_cast<std::size_t>(collective));
}

std::string_view name_of(Algorithm algorithm) {
  constexpr std::array names{"ring", "tree", "nvls", "direct"};
  return names.at(static_cast<std::size_t>(algorithm));
}

std::vector<Collective> all_collectives() {
  using enum Collective;
  return {all_reduce, all_gather, reduce_scatter, broadcast, all_to_all, reduce, sendrecv};
}

Collective parse_collective(std::string_view name) {
  std::vector<std::string> names;
  for (const Collective collective : all_collectives()) {
    if (without_separators(name) == without_separators(name_of(collective))) return collective;
    names.emplace_back(name_of(collective));
  }
  throw InputError(in_quotes(name) + " is not a collective; choose from " + join(names, ", "));
}

}  // namespace gputopo
