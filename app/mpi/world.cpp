#include "world.hpp"

#include <fmt/format.h>

#include <array>

#include "base/files.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "gputopo/discover.hpp"
#include "gputopo/job.hpp"
#include "source.hpp"

namespace gputopo::app {
namespace {

using mpi::detail::check;

}  // namespace

int world_rank() { return mpi::detail::rank_in(MPI_COMM_WORLD); }

std::string mpi_library_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> library{};
  int length = 0;
  MPI_Get_library_version(library.data(), &length);
  return std::string(split(split(library.data(), '\n').front(), ',').front());
}

std::vector<std::string> gather_text(const std::string& own) {
  return mpi::detail::gather<std::string>(MPI_COMM_WORLD, own);
}

std::string broadcast_text(std::string text) {
  int size = static_cast<int>(text.size());
  check(MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD));
  on_all_ranks([&] { text.resize(size); });
  check(MPI_Bcast(text.data(), size, MPI_CHAR, 0, MPI_COMM_WORLD));
  return text;
}

PlaceOnNode place_on_node() {
  const mpi::detail::Node node(MPI_COMM_WORLD);
  return {mpi::detail::reduce(node.comm(), world_rank(), MPI_MIN),
          mpi::detail::rank_in(node.comm())};
}

std::map<int, std::string> job_node_names(bool speaks, const std::string& host) {
  const auto hosts = gather_text(!speaks ? "" : host.empty() ? "unnamed" : host);
  std::map<int, std::string> names;
  on_all_ranks([&] {
    std::map<std::string_view, int> uses;
    for (const std::string& name : hosts) ++uses[name];
    for (int rank = 0; rank < static_cast<int>(hosts.size()); ++rank) {
      const std::string& name = hosts[rank];
      if (name.empty()) continue;
      names[rank] = uses[name] == 1 ? name : fmt::format("{} (rank {})", name, rank);
    }
  });
  return names;
}

Topology load_on_all_ranks(const Arguments& arguments) {
  ops::Source source;
  std::string piped;
  on_all_ranks([&] {
    source = source_of(arguments);
    if (source.name_or_fallback() == "-" && world_rank() == 0) piped = read_file("-");
  });
  piped = broadcast_text(std::move(piped));
  std::optional<Topology> topology;
  on_all_ranks([&] {
    if (source.name_or_fallback() == "-")
      source.topology = parse_topology(piped, "standard input", source.options);
    Messages warnings;
    topology = ops::load(source, warnings);
    if (!source.is_live())
      topology = match_to_live(*topology, local_host(*topology), ops::live_or_empty(warnings));
    warn_all(warnings);
  });
  return topology.value();
}

}  // namespace gputopo::app
