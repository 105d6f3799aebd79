// A user of gputopo/mpi.hpp. Rank 0 prints what each rank got, one a line.
//
//   mpi_assign_gpu MODE [NODE:GPUS]...
//
// Rank r takes the r-th view, in which a letter is a GPU. The node is a digit, since one machine
// cannot show MPI several; with `*`, MPI tells.

#include <cstdio>
#include <string>

#include "gputopo/mpi.hpp"

namespace {

using namespace gputopo;

std::optional<int> assign_from_view(const std::string& word, const AssignOptions& options) {
  std::vector<GpuUuid> view;
  for (const char letter : word.substr(2)) view.emplace_back().bytes.fill(letter);
  if (word[0] == '*') return mpi::assign_gpu(MPI_COMM_WORLD, view, options);
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, word[0], 0, &node);
  return mpi::detail::assign_by_node(MPI_COMM_WORLD, node, view, options);
}

std::optional<int> act(const std::vector<std::string>& words, int rank) {
  const std::string& mode = words.at(0);
  if (mode == "runtime") return mpi::assign_gpu(MPI_COMM_WORLD);
  if (mode == "null") return mpi::assign_gpu(MPI_COMM_NULL);
  if (mode == "throw") {
    mpi::together(MPI_COMM_WORLD, [&] {
      if (rank == 5) throw Unavailable("the driver is gone");
      if (rank == 6) throw std::bad_alloc();
    });
  }
  return assign_from_view(words.at(1 + rank), {.strict = mode == "last-is-strict" && rank == 7});
}

std::string outcome(const std::vector<std::string>& words, int rank) {
  try {
    const auto ordinal = act(words, rank);
    return ordinal ? std::to_string(*ordinal) : "none";
  } catch (const Unavailable& error) {
    return std::string("Unavailable: ") + error.what();
  } catch (const Error& error) {
    return std::string("Error: ") + error.what();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  const std::string own = outcome({argv + 1, argv + argc}, mpi::detail::rank_in(MPI_COMM_WORLD));
  for (const auto& line : mpi::detail::gather<std::string>(MPI_COMM_WORLD, own)) {
    std::puts(line.c_str());
  }
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
