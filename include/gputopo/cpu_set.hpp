#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputopo {

/// A set of CPUs (hardware threads), by the kernel's numbers.
class CpuSet {
 public:
  CpuSet() = default;
  explicit CpuSet(std::vector<int> cpus);

  /// Takes a Linux list such as `0-19,40-59`. Throws InputError.
  static CpuSet parse(std::string_view list);
  /// Takes comma-separated 32-bit hex words, highest first, as sysfs, NCCL and hwloc write them.
  static std::optional<CpuSet> parse_mask(std::string_view mask);

  std::string str() const;
  /// The form that parse_mask takes.
  std::string mask() const;

  bool empty() const { return cpus_.empty(); }
  int size() const { return static_cast<int>(cpus_.size()); }
  int first() const { return cpus_.front(); }
  bool contains(int cpu) const;
  bool includes(const CpuSet& other) const;
  auto begin() const { return cpus_.begin(); }
  auto end() const { return cpus_.end(); }

  CpuSet operator&(const CpuSet& other) const;
  CpuSet operator|(const CpuSet& other) const;
  CpuSet operator-(const CpuSet& other) const;
  bool operator==(const CpuSet&) const = default;

 private:
  std::vector<int> cpus_;  // ascending
};

}  // namespace gputopo
