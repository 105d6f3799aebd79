#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "command.hpp"
#include "gputopo/mpi.hpp"
#include "gputopo/topology.hpp"

/// What the commands of gputopo-mpi share. All but the first two are collective over the whole job.
/// Only rank 0 prints, so a step that may throw on some ranks belongs inside on_all_ranks.
namespace gputopo::app {

int world_rank();
/// Such as `Open MPI v4.1.4`.
std::string mpi_library_name();

template <typename Work>
void on_all_ranks(Work work) {
  mpi::together(MPI_COMM_WORLD, std::move(work));
}

/// Every rank's text, in order, on rank 0. The others get none.
std::vector<std::string> gather_text(const std::string& own);
/// Rank 0's text.
std::string broadcast_text(std::string text);

struct PlaceOnNode {
  int first_rank = 0;  ///< The lowest rank on this node, which stands for the node.
  int local_rank = 0;
};
PlaceOnNode place_on_node();

/// By the rank that speaks for each node, on rank 0. Where containers repeat a name, the rank
/// follows it.
std::map<int, std::string> job_node_names(bool speaks, const std::string& host);

/// Each rank's own machine, or the source that stands for it. Rank 0 reads `-t -` for all.
Topology load_on_all_ranks(const Arguments& arguments);

Command check_job_command();
Command measure_ranks_command();
Command placement_command();

}  // namespace gputopo::app
