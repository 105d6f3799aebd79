#pragma once

#include <vector>

#include "gputopo/measurement.hpp"

namespace gputopo {

/// The GPU of each row and column. It is null for host memory, and on a node that the topology
/// does not hold.
struct MatchedEnds {
  std::vector<const Gpu*> rows;
  std::vector<const Gpu*> columns;
};

/// Goes by UUID, else by bus id, else by index. Throws InputError for another machine's results.
MatchedEnds match_ends(const MeasuredMatrix& matrix, const Topology& topology);

/// A rank that names its host and no device had its buffers in host memory.
bool stands_for_gpu(const End& end, EndKind kind);

bool on_different_hosts(const End& a, const End& b);

/// Whether host_runs takes its figures between hosts, which no route inside a node bounds.
bool is_judged_as_runs(const MeasuredMatrix& matrix);

/// The hosts of a result that holds matrices of several, each of which lies on one. Else empty.
std::vector<std::string> separate_hosts(const Measurement& measurement);

}  // namespace gputopo
