#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gputopo {

struct PciAddress {
  std::uint32_t domain = 0;
  std::uint8_t bus = 0;
  std::uint8_t device = 0;
  std::uint8_t function = 0;

  /// Takes `0000:1a:00.0`, NVML's `00000000:1A:00.0` and `1a:00.0`.
  static std::optional<PciAddress> parse(std::string_view text);
  std::string str() const;
  auto operator<=>(const PciAddress&) const = default;
};

/// What a PCI function says it is. 0 stands for a field that the source lacks.
struct PciId {
  std::uint32_t class_code = 0;  ///< All three bytes, such as 0x030200.
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;

  bool is_display_or_accelerator() const {
    return class_code >> 16 == 0x03 || class_code >> 16 == 0x12;
  }
  bool is_network() const { return class_code >> 16 == 0x02 || class_code >> 8 == 0x0c06; }
  bool operator==(const PciId&) const = default;
};

struct PcieMode {
  int generation = 0;  ///< 1 to 7.
  int lanes = 0;

  /// Payload rate in GB/s, one way.
  double peak() const;
  /// Takes sysfs's and NCCL's spellings, such as `8 GT/s` and `16.0 GT/s PCIe`.
  static std::optional<int> generation_of(std::string_view link_speed);
  bool operator==(const PcieMode&) const = default;
};

}  // namespace gputopo
