#include "gputopo/export.hpp"

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/table.hpp"

namespace gputopo {

namespace {

template <typename Writer>
std::vector<ExportFormat> formats_with(Writer Format::*writer) {
  std::vector<ExportFormat> written;
  for (const Format& format : formats()) {
    if (format.*writer) written.push_back(format.exported);
  }
  return written;
}

template <typename Writer>
const Format& format_named(std::string_view name, Writer Format::*writer) {
  std::vector<std::string> names;
  for (const ExportFormat& format : formats_with(writer)) names.emplace_back(format.name);
  for (const Format& row : formats()) {
    if (name.empty() || row.exported.name != name) continue;
    if (row.*writer) return row;
    throw InputError(fmt::format("{} is a format for a {}; for a {}, use one of {}", name,
                                 row.write ? "machine" : "network",
                                 row.write ? "network" : "machine", join(names, ", ")));
  }
  throw InputError(
      fmt::format("unknown format {}; use one of {}", in_quotes(name), join(names, ", ")));
}

}  // namespace

std::vector<ExportFormat> export_formats() { return formats_with(&Format::write); }

Exported export_topology(const Topology& topology, std::string_view format,
                         const ExportOptions& options) {
  if (options.host && (*options.host < 0 || *options.host >= count_of(topology.hosts()))) {
    throw InputError(fmt::format("{} has no host #{}", topology.name(), *options.host));
  }
  const Format& row = format_named(format, &Format::write);
  if (options.host && !row.writes_one_host) {
    throw InputError(say("{} always holds every host; drop {}", format, Option::host));
  }
  return row.write(topology, options);
}

std::vector<ExportFormat> network_export_formats() { return formats_with(&Format::write_network); }

Exported export_network(const Network& network, std::string_view format) {
  Exported exported = format_named(format, &Format::write_network).write_network(network);
  append(exported.warnings, network.cabling().notes);
  return exported;
}

}  // namespace gputopo
