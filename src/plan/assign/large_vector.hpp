#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace gputopo {

/// An empty vector with room for `size`, on huge pages where the system has them. At a million
/// ranks, small pages cost more in faults and address translation than the work itself.
template <typename Value>
std::vector<Value> room_for(std::size_t size) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  std::vector<Value> values;
  values.reserve(size);
  void* first = values.data();
  std::size_t bytes = size * sizeof(Value);
  if (std::align(huge_page, huge_page, first, bytes)) {
    ::madvise(first, bytes - bytes % huge_page, MADV_HUGEPAGE);  // only a hint
  }
  return values;
}

template <typename Value>
std::vector<Value> large_vector(std::size_t size, const Value& fill = {}) {
  std::vector<Value> values = room_for<Value>(size);
  values.resize(size, fill);
  return values;
}

}  // namespace gputopo
