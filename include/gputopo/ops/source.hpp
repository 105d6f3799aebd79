#pragma once

#include <optional>
#include <string>
#include <variant>

#include "gputopo/load.hpp"
#include "gputopo/measurement.hpp"
#include "gputopo/message.hpp"

/// One function a command: a request goes in, and a typed result comes out. The command and the
/// Python package only translate. Each throws InputError or Unavailable.
namespace gputopo::ops {

/// GPUTOPO_TOPOLOGY, or empty.
std::string default_source();

/// A result's path, or the result itself.
using ResultSource = std::variant<std::string, Measurement>;

/// That result, or all those in a folder. A file there that cannot be read gives a warning, and a
/// failed run if its name tells two hosts. Throws InputError if none can be read.
std::vector<Measurement> load_results(const ResultSource& source, Messages& warnings);

/// The machine that an operation works on.
struct Source {
  /// A catalog machine, a file, a folder or `-`. With none, it is `fallback`, or else the live
  /// machine.
  std::string name;
  LoadOptions options;
  std::optional<Topology> topology;  ///< One that is loaded already. It wins over `name`.
  bool discovered = false;           ///< That one is the live machine as it is now.
  /// Plans then rest on these figures. With no machine named, the wiring is the result's own.
  std::optional<ResultSource> measured;
  std::string fallback = default_source();

  const std::string& name_or_fallback() const { return name.empty() ? fallback : name; }
  bool is_default() const { return !topology && name.empty(); }
  bool is_named() const { return !is_default() || !fallback.empty(); }
  bool is_live() const { return topology ? discovered : !is_named(); }
};

/// Adds a warning for each of the options that the source leaves no room for.
Topology load(const Source& source, Messages& warnings);

/// The live machine, or an empty one with a warning if it cannot be read.
Topology live_or_empty(Messages& warnings);

}  // namespace gputopo::ops
