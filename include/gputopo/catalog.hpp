#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gputopo/machine.hpp"

namespace gputopo {

struct CatalogEntry {
  std::string name;
  std::vector<std::string> aliases;
};

/// The built-in machines, by name.
std::vector<CatalogEntry> catalog();

/// Takes a name or an alias, in any letter case.
std::optional<Machine> catalog_machine(std::string_view name);

}  // namespace gputopo
