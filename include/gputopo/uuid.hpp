#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "gputopo/pci.hpp"

namespace gputopo {

/// Names one GPU, MIG slice or partition, alike in every process. Trivially copyable.
struct GpuUuid {
  /// As CUDA and HIP give them: NVIDIA's are binary, and AMD's are 16 hex digits as text.
  std::array<std::uint8_t, 16> bytes{};
  /// Prints as `MIG-`. It is no part of the identity, since many tools drop the prefix.
  bool mig = false;

  /// Takes NVIDIA's `8932f937-d72c-4106-c12f-20bd9faed9f6`, bare or after `GPU-` or `MIG-`, and
  /// AMD's 16 digits, bare or after `GPU-` or `0x`, in either case of letters.
  static std::optional<GpuUuid> parse(std::string_view text);
  /// A stable identity for a GPU that has no UUID of its own.
  static GpuUuid from_location(std::string_view host, const PciAddress& address);

  /// As the vendor's tools print it, and as `Gpu::uuid` holds it.
  std::string str() const;
  /// All zeros, in either vendor's form: what a driver gives where there is no UUID.
  bool is_nil() const;

  bool operator==(const GpuUuid& other) const { return bytes == other.bytes; }
  std::weak_ordering operator<=>(const GpuUuid& other) const { return bytes <=> other.bytes; }
};

}  // namespace gputopo

template <>
struct std::hash<gputopo::GpuUuid> {
  std::size_t operator()(const gputopo::GpuUuid& uuid) const noexcept {
    return std::hash<std::string_view>{}(
        {reinterpret_cast<const char*>(uuid.bytes.data()), uuid.bytes.size()});
  }
};
