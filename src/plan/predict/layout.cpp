#include "gputopo/layout.hpp"

#include <array>

#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/limits.hpp"
#include "plan/predict/group_traffic.hpp"

namespace gputopo {
namespace {

using NamedCollective = std::pair<std::string_view, Collective>;
constexpr std::array<NamedCollective, 5> group_collectives{{{"tp", Collective::all_reduce},
                                                            {"dp", Collective::all_reduce},
                                                            {"pp", Collective::sendrecv},
                                                            {"ep", Collective::all_to_all},
                                                            {"cp", Collective::all_gather}}};

GroupKind parse_group_kind(std::string_view text) {
  const auto fields = split(text, '=');
  const auto size = fields.size() == 2 ? parse_int(trim(fields[1])) : std::nullopt;
  if (size < 1) throw InputError(in_quotes(text) + " is no name and size; write tp=8,pp=4,dp=16");
  const std::string name = lower(trim(fields[0]));
  const auto known = std::ranges::find(group_collectives, name, &NamedCollective::first);
  if (known == group_collectives.end())
    throw InputError(in_quotes(name) + " is no kind of group; choose from tp, pp, dp, ep, cp");
  return {name, *size, known->second};
}

void check_layout(const Layout& layout, int ranks) {
  std::int64_t product = 1;
  for (const GroupKind& kind : layout)
    product = std::min<std::int64_t>(product * std::max(kind.size, 0), limits::ranks + 1);
  if (product == ranks) return;
  throw InputError(say("the sizes of {} multiply to {}, and the cluster has {}", Option::layout,
                       product > limits::ranks ? "more than 1,048,576" : std::to_string(product),
                       counted(ranks, "rank")));
}

GroupRate rate_groups(const GroupKind& kind, const GroupTraffic& traffic, std::uint64_t bytes) {
  const double seconds = std::max(traffic.seconds_in_nodes, traffic.uplinks.seconds);
  if (seconds == 0) return {kind};
  const double on_bus = bus_factor(kind.collective, kind.size);
  const bool in_nodes = traffic.seconds_in_nodes * (1 + 1e-9) >= seconds;
  GroupRate rate{.kind = kind,
                 .peak = (kind.collective == Collective::all_to_all ? on_bus : 1) / seconds,
                 .bottleneck = in_nodes ? traffic.fullest_in_nodes : traffic.uplinks.words};
  for (const Curve& curve : curves_of(traffic.costs, Tuning{})) {
    if (curve.collective == kind.collective && curve.algorithm != Algorithm::tree)
      rate.busbw = static_cast<double>(bytes) / 1e9 * on_bus / curve.seconds(bytes);
  }
  return rate;
}

}  // namespace

Layout parse_layout(std::string_view text) {
  Layout layout;
  for (const std::string_view part : split(text, ',')) {
    const GroupKind kind = parse_group_kind(part);
    if (std::ranges::count(layout, kind.name, &GroupKind::name) > 0)
      throw InputError(kind.name + " is named twice");
    layout.push_back(kind);
  }
  if (layout.empty()) throw InputError("it names no group; write tp=8,pp=4,dp=16");
  return layout;
}

std::vector<GroupRate> rate_layout(const Cluster& cluster, const Layout& layout,
                                   std::uint64_t bytes, const ClusterNetwork* network) {
  check_layout(layout, cluster.ranks());
  std::vector<GroupRate> rates;
  int stride = 1;
  for (const GroupKind& kind : layout) {
    const GroupShape shape{kind.collective, kind.size, stride};
    rates.push_back(kind.size == 1
                        ? GroupRate{kind}
                        : rate_groups(kind, group_traffic(cluster, network, shape), bytes));
    stride *= kind.size;
  }
  return rates;
}

}  // namespace gputopo
