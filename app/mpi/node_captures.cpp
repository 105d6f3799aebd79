#include "node_captures.hpp"

#include <exception>
#include <limits>
#include <map>

#include "source.hpp"
#include "world.hpp"

namespace gputopo::app {
namespace {

using mpi::detail::check;

// The first byte of a node's message, which a capture or a reason follows.
constexpr char capture_follows = '+';
constexpr char reason_follows = '-';
constexpr int capture_tag = 1;

// Sets `host` to the name that `check` would use, if the capture has one.
std::string own_node_message(std::string& host) {
  try {
    const Capture capture = Capture::take();
    if (!capture.host_name().empty()) host = capture.host_name();
    std::string message = capture_follows + capture.text();
    if (message.size() < std::numeric_limits<int>::max()) return message;
    return reason_follows + std::string("its capture is too large to send");
  } catch (const std::exception& error) {
    return reason_follows + std::string(error.what());
  }
}

// A rank waits to be asked, or else MPI might hold every node's capture for rank 0.
void send_node_message(const std::string& message) {
  check(MPI_Recv(nullptr, 0, MPI_CHAR, 0, capture_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  check(MPI_Send(message.data(), static_cast<int>(message.size()), MPI_CHAR, 0, capture_tag,
                 MPI_COMM_WORLD));
}

std::string_view fetch_node_message(int rank, std::string& buffer) {
  MPI_Status status;
  check(MPI_Sendrecv(nullptr, 0, MPI_CHAR, rank, capture_tag, buffer.data(),
                     static_cast<int>(buffer.size()), MPI_CHAR, rank, capture_tag, MPI_COMM_WORLD,
                     &status));
  int size = 0;
  check(MPI_Get_count(&status, MPI_CHAR, &size));
  return std::string_view(buffer).substr(0, size);
}

// Gives the reason if the node cannot be read.
std::optional<Message> add_node_message(Inspection& inspection, const std::string& name,
                                        std::string_view message, const LoadOptions& options) {
  if (message.front() == reason_follows) return std::string(message.substr(1));
  try {
    inspection.add_node(parse_node(message.substr(1), name, options));
    return std::nullopt;
  } catch (const Error& error) {
    return error.message();
  }
}

}  // namespace

void add_nodes_of_job(Inspection& inspection, const LoadOptions& options) {
  const bool speaks = place_on_node().local_rank == 0;
  std::string host = own_host_name();
  const std::string own = speaks ? own_node_message(host) : "";
  const std::map<int, std::string> names = job_node_names(speaks, host);
  const int longest = mpi::detail::reduce(MPI_COMM_WORLD, static_cast<int>(own.size()), MPI_MAX);
  std::string buffer;
  on_all_ranks([&] { buffer.resize(world_rank() == 0 ? longest : 0); });

  if (speaks && world_rank() != 0) send_node_message(own);
  // Every sender is served even after a failure, or it would wait for ever.
  std::exception_ptr failure;
  Messages unread;
  for (const auto& [rank, name] : names) {
    const std::string_view message = rank == 0 ? own : fetch_node_message(rank, buffer);
    try {
      const auto reason =
          failure ? std::nullopt : add_node_message(inspection, name, message, options);
      if (!reason) continue;
      inspection.add_unreadable(name, *reason);
      unread.push_back(name + ": " + *reason);
    } catch (...) {
      failure = std::current_exception();
    }
  }
  on_all_ranks([&] {
    if (failure) std::rethrow_exception(failure);
  });
  if (!names.empty() && unread.size() == names.size())
    throw Unavailable("no node of the job can be read; " + unread.front());
}

}  // namespace gputopo::app
