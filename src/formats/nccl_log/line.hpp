#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gputopo/pci.hpp"

namespace gputopo {

/// `HOST:PID:TID [DEVICE] NCCL INFO MESSAGE`. A warning has its place in the source before `NCCL`.
struct NcclLine {
  std::string_view before;  ///< A launcher's prefix, a time, or what the line overwrote.
  std::string_view host;
  int pid = 0;
  bool warns = false;
  std::string_view message;  ///< To the end of the text.
};

/// The first such line, wherever in the text it starts.
std::optional<NcclLine> find_nccl_line(std::string_view text);

/// The NIC that a warning names, or nothing.
std::string nic_in_warning(std::string_view warning);
/// The first address in a message, without its port. In a warning it is the other end's.
std::string address_in(std::string_view message);

/// NCCL writes 0000:9d:00.0 as the hexadecimal number 9d000.
PciAddress address_of_nccl_id(std::uint64_t id);

/// What follows the first `mark`, less leading blanks, up to one of `ends`. Empty without the mark.
std::string_view field_after(std::string_view text, std::string_view mark,
                             std::string_view ends = " ");

}  // namespace gputopo
