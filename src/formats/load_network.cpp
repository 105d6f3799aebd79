#include "base/message.hpp"
#include "formats/table.hpp"
#include "formats/text/source_file.hpp"

namespace gputopo {
namespace {

GuidNames guid_names_in(const std::string& path) {
  if (path.empty()) return {};
  const SourceFile file(path);
  return naming(file.name(), [&] { return read_guid_names(file.text()); });
}

Network network_in(const SourceFile& file, const NetworkOptions& options) {
  const GuidNames names = guid_names_in(options.names);
  return naming(file.name(), [&] {
    const Format& format = require_format(file.text(), Holds::network);
    if (!format.fabric && !names.empty())
      throw InputError(say("it has no GUIDs to name; drop {}", Option::names));
    Cabling cabling =
        format.fabric ? format.fabric(file.text(), names) : format.network(file.text());
    cabling.name = file.name();
    return Network(std::move(cabling));
  });
}

}  // namespace

Network load_network(const std::string& source, const NetworkOptions& options) {
  return network_in(SourceFile(source), options);
}

Network parse_network(std::string_view content, const std::string& name,
                      const NetworkOptions& options) {
  return network_in(SourceFile(content, name), options);
}

}  // namespace gputopo
