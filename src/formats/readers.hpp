#pragma once

#include <string_view>

#include "gputopo/load.hpp"
#include "gputopo/machine.hpp"

/// Each reader takes normalised text and throws InputError with the place and the mend. The table
/// in load.cpp picks one by content.
namespace gputopo {

bool has_xml_element(std::string_view text, std::string_view name);
/// Throws InputError if the text declares one.
void refuse_xml_entities(std::string_view text);

Machine read_nccl_xml(std::string_view text, const LoadOptions& options);
Machine read_hwloc_xml(std::string_view text, const LoadOptions& options);
Machine read_kfd_folder(const std::string& folder);

bool looks_like_capture(std::string_view text);
Machine read_capture(std::string_view text, const LoadOptions& options);

/// Applies the options and checks the machine. `name` stands in messages.
Topology topology_from(Machine machine, const std::string& name, const LoadOptions& options);

inline constexpr std::string_view topology_format = "gputopo-topology";
inline constexpr int topology_version = 1;
Machine read_topology_json(std::string_view text, const LoadOptions& options);

}  // namespace gputopo
