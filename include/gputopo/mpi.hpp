#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "gputopo/assign.hpp"
#include "gputopo/error.hpp"

/// Collective calls, compiled against the caller's own MPI. Every rank of the communicator must
/// make them, and an error on one rank is thrown on all.
namespace gputopo::mpi {
namespace detail {

// MPI returns a failure only where the caller has replaced the handler that aborts the job.
inline void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Unavailable("MPI failed: " + std::string(text.data(), length));
}

inline int rank_in(MPI_Comm comm) {
  int rank = 0;
  check(MPI_Comm_rank(comm, &rank));
  return rank;
}

inline int size_of(MPI_Comm comm) {
  int size = 0;
  check(MPI_Comm_size(comm, &size));
  return size;
}

inline int reduce(MPI_Comm comm, int value, MPI_Op operation) {
  check(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, operation, comm));
  return value;
}

inline bool on_any_rank(MPI_Comm comm, bool holds) {
  return reduce(comm, holds ? 1 : 0, MPI_MAX) == 1;
}

inline void require_usable(MPI_Comm comm) {
  int started = 0, finished = 0, joins_two_groups = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  if (started == 0 || finished != 0) {
    throw InputError("MPI is not running; call this between MPI_Init and MPI_Finalize");
  }
  if (comm == MPI_COMM_NULL) throw InputError("the communicator is MPI_COMM_NULL");
  check(MPI_Comm_test_inter(comm, &joins_two_groups));
  if (joins_two_groups != 0) {
    throw InputError("an intercommunicator has no common ranks; use MPI_Intercomm_merge first");
  }
}

// Its size is fixed so that running out of memory can be reported too.
struct Failure {
  enum class Kind { none, input, unavailable, other };
  Kind kind = Kind::none;
  std::array<char, 2048> message{};

  Failure() = default;
  Failure(Kind what, const char* text) : kind(what) {
    std::snprintf(message.data(), message.size(), "%s", text);
  }
};

template <typename Work>
Failure attempt(Work& work) {
  try {
    work();
    return {};
  } catch (const InputError& error) {
    return {Failure::Kind::input, error.what()};
  } catch (const Unavailable& error) {
    return {Failure::Kind::unavailable, error.what()};
  } catch (const std::exception& error) {
    return {Failure::Kind::other, error.what()};
  } catch (...) {
    return {Failure::Kind::other, "an exception of unknown type"};
  }
}

/// The ranks that share this one's memory. Host names cannot tell: containers repeat them.
class Node {
 public:
  explicit Node(MPI_Comm all) {
    check(MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm_));
  }
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() { MPI_Comm_free(&comm_); }

  MPI_Comm comm() const { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace detail

/// Runs `work`, which must make no collective call, on every rank. If it throws on any, all throw
/// the lowest such rank's error, as InputError, Unavailable or else Error, with that rank named.
template <typename Work>
void together(MPI_Comm comm, Work work) {
  using Kind = detail::Failure::Kind;
  detail::require_usable(comm);
  detail::Failure failure = detail::attempt(work);
  const int size = detail::size_of(comm);
  const int first =
      detail::reduce(comm, failure.kind == Kind::none ? size : detail::rank_in(comm), MPI_MIN);
  if (first == size) return;
  detail::check(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first, comm));
  const std::string message = "rank " + std::to_string(first) + ": " + failure.message.data();
  if (failure.kind == Kind::input) throw InputError(message);
  if (failure.kind == Kind::unavailable) throw Unavailable(message);
  throw Error(message);
}

namespace detail {

/// Each rank's items, on rank 0. The others get nothing, and allocate nothing.
template <typename List>
std::vector<List> gather(MPI_Comm comm, std::span<const typename List::value_type> own) {
  using Item = typename List::value_type;
  static_assert(std::is_trivially_copyable_v<Item>);
  constexpr std::size_t most = std::numeric_limits<int>::max();
  const char* const too_much = "the ranks have more than 2 GiB to gather";
  std::vector<int> bytes, offsets;
  together(comm, [&] {
    if (own.size_bytes() > most) throw InputError(too_much);
    if (rank_in(comm) == 0) bytes.resize(size_of(comm));
  });
  const int own_bytes = static_cast<int>(own.size_bytes());
  check(MPI_Gather(&own_bytes, 1, MPI_INT, bytes.data(), 1, MPI_INT, 0, comm));
  std::vector<Item> items;
  together(comm, [&] {
    std::size_t total = 0;
    for (const int count : bytes) {
      offsets.push_back(static_cast<int>(total));
      total += count;
      if (total > most) throw InputError(too_much);
    }
    items.resize(total / sizeof(Item));
  });
  check(MPI_Gatherv(own.data(), own_bytes, MPI_BYTE, items.data(), bytes.data(), offsets.data(),
                    MPI_BYTE, 0, comm));
  std::vector<List> lists;
  together(comm, [&] {
    for (std::size_t rank = 0; rank < bytes.size(); ++rank) {
      const Item* first = items.data() + offsets[rank] / sizeof(Item);
      lists.emplace_back(first, first + bytes[rank] / sizeof(Item));
    }
  });
  return lists;
}

using View = std::vector<GpuUuid>;

/// Solves for all ranks of `comm` on its rank 0, where `seen` also gets their GPUs, once each.
inline std::optional<int> solve(MPI_Comm comm, std::span<const GpuUuid> view,
                                const AssignOptions& options, View* seen = nullptr) {
  const auto views = gather<View>(comm, view);
  std::vector<int> ordinals;
  together(comm, [&] {
    if (views.empty()) return;
    for (const auto& given : assign_gpus(views, options)) ordinals.push_back(given.value_or(-1));
    if (!seen) return;
    for (const View& gpus : views) seen->insert(seen->end(), gpus.begin(), gpus.end());
    std::sort(seen->begin(), seen->end());
    seen->erase(std::unique(seen->begin(), seen->end()), seen->end());
  });
  int own = -1;
  check(MPI_Scatter(ordinals.data(), 1, MPI_INT, &own, 1, MPI_INT, 0, comm));
  return own < 0 ? std::nullopt : std::optional(own);
}

inline bool any_gpu_listed_twice(MPI_Comm comm, const View& own) {
  const auto lists = gather<View>(comm, own);
  bool twice = false;
  together(comm, [&] {
    View all;
    for (const View& gpus : lists) all.insert(all.end(), gpus.begin(), gpus.end());
    std::sort(all.begin(), all.end());
    twice = std::adjacent_find(all.begin(), all.end()) != all.end();
  });
  return on_any_rank(comm, twice);
}

/// Each node solves for itself. That stands unless one GPU is seen from two nodes, as where MPI
/// takes containers for nodes, or a node fails. Then the whole job is solved as one, which also
/// makes an error name the ranks as `comm` numbers them.
inline std::optional<int> assign_by_node(MPI_Comm comm, MPI_Comm node,
                                         std::span<const GpuUuid> view, AssignOptions options) {
  options.strict = on_any_rank(comm, options.strict);
  std::optional<int> ordinal;
  View seen;
  auto solve_node = [&] { ordinal = solve(node, view, options, &seen); };
  const bool failed = attempt(solve_node).kind != Failure::Kind::none;
  if (on_any_rank(comm, failed) || any_gpu_listed_twice(comm, seen)) {
    return solve(comm, view, options);
  }
  return ordinal;
}

}  // namespace detail

/// The position in `view` of a GPU that no other rank of `comm` gets, if one is left. As many ranks
/// are served as is possible. It is strict if any rank asks for that.
inline std::optional<int> assign_gpu(MPI_Comm comm, std::span<const GpuUuid> view,
                                     const AssignOptions& options = {}) {
  detail::require_usable(comm);
  const detail::Node node(comm);
  return detail::assign_by_node(comm, node.comm(), view, options);
}

/// The same for the GPUs that this process sees: an ordinal for cudaSetDevice or hipSetDevice.
inline std::optional<int> assign_gpu(MPI_Comm comm, const AssignOptions& options = {}) {
  std::vector<GpuUuid> view;
  together(comm, [&] { view = visible_gpus(); });
  return assign_gpu(comm, view, options);
}

}  // namespace gputopo::mpi
