#pragma once

#include <vector>

#include "gputopo/rings.hpp"

/// Rings worked out from the pairs' routes alone, by listing every order.
namespace gputopo::test {

using Order = std::vector<int>;

/// Its routes from GPU to GPU.
std::vector<Route> hops_of(const Topology& topology, const Ring& ring);
/// The last class that a hop of this ring needs.
HopClass class_of_ring(const Topology& topology, const Order& ring);
/// The total at which these rings, with equal shares, fill a link.
double peak_of_rings(const Topology& topology, const std::vector<Ring>& rings);
/// Every ring through the ascending GPUs in the first class that has one.
std::vector<Order> all_rings(const Topology& topology, Order gpus);
/// The best peak among all sets of at most so many of these rings.
double best_peak_by_listing(const Topology& topology, const std::vector<Order>& rings, int most);

}  // namespace gputopo::test
