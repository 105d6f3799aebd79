#include "base/collections.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cluster_flags.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "network_flags.hpp"
#include "render/results.hpp"
#include "source.hpp"

namespace gputopo::app {
namespace {

std::vector<std::string> export_format_list() {
  std::vector<std::string> names;
  for (const auto& formats : {export_formats(), network_export_formats()}) {
    for (const ExportFormat& format : formats) add_once(names, std::string(format.name));
  }
  return names;
}

// GPUTOPO_NETWORK may be set for a whole site, so it counts only where no machine can be meant.
bool exports_network(const Arguments& arguments) {
  if (arguments.has("--network")) return true;
  const auto is_asked = [&](const ExportFormat& format) {
    return arguments.has("--format")
               ? lower(arguments.text("--format")) == format.name
               : lower(arguments.text("--output")).ends_with(format.extension);
  };
  return !arguments.has("--topology") && std::ranges::none_of(export_formats(), is_asked) &&
         std::ranges::any_of(network_export_formats(), is_asked);
}

Exported exported_network(const Arguments& arguments, const std::string& format) {
  refuse_flags_without(arguments,
                       with_cluster_flags(with_graph_flags(
                           {{"--topology"}, {"--gpu-model"}, {"--nic-speed"}, {"--host"}})),
                       "exporting a machine");
  const ops::NetworkSource source = network_of(arguments);
  if (source.name.empty()) check_inputs(arguments, {source.fallback});
  return ops::export_network({source, format});
}

Exported exported_machine(const Arguments& arguments, const std::string& format) {
  refuse_flags_without(arguments, with_network_flags({}), "--network");
  if (format != "nccl-graph") {
    refuse_flags_without(arguments, with_cluster_flags(with_graph_flags({})),
                         "--format nccl-graph");
  }
  ops::ExportRequest request{cluster_request(arguments), format, {}, as_flag};
  if (arguments.has("--host")) request.host = arguments.text("--host");
  return ops::export_machine(request);
}

int export_file(const Arguments& arguments) {
  const std::string path = arguments.text("--output", "-");
  const bool of_network = exports_network(arguments);
  const std::string format = arguments.has("--format") ? lower(arguments.text("--format"))
                             : of_network              ? ops::network_format_of(path)
                                                       : ops::export_format_of(path);
  if (path.empty()) throw InputError("-o is empty; give a file");
  const Exported exported = (of_network ? exported_network : exported_machine)(arguments, format);
  const bool to_file = path != "-";
  if (to_file) write_file(path, exported.content);
  warn_all(exported.warnings);
  if (arguments.has("--json")) {
    print_json(result_object()
                   .add("format", format)
                   .add("file", to_file ? Json(path) : Json())
                   .add("content", to_file ? Json() : Json(exported.content))
                   .add("warnings", exported.warnings));
  } else if (!to_file) {
    print(exported.content);
  }
  return 0;
}

}  // namespace

Command export_command() {
  return {"export",
          "Write a machine or a network for NCCL, Slurm or Kubernetes, or as JSON or a diagram",
          "gputopo export -t dgx1-v100 -o dgx1.svg",
          with_source_flags(with_cluster_flags(with_graph_flags(with_network_flags(
              {offering({"-f,--format", "FORMAT",
                         join(export_format_list(), ", ") + " (default: by the extension)"},
                        export_format_list()),
               {"-o,--output", "FILE", "The file to write (default: standard output)"},
               {"--host", "HOST", "For nccl-topo, gres and nic-map, write only this host"}})))),
          export_file};
}

}  // namespace gputopo::app
