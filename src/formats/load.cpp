#include "formats/load.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/capture/builder.hpp"
#include "formats/kfd/kfd.hpp"
#include "formats/nccl_log/reader.hpp"
#include "formats/results/host_runs.hpp"
#include "formats/results/printed_tools.hpp"
#include "formats/results/reading.hpp"
#include "formats/table.hpp"
#include "formats/text/source_file.hpp"
#include "gputopo/catalog.hpp"
#include "model/matrix_machine.hpp"

namespace gputopo {
namespace {

[[noreturn]] void refuse_unknown_source(const std::string& source) {
  std::vector<std::string> names;
  for (const auto& entry : catalog()) {
    names.push_back(entry.name);
    names.insert(names.end(), entry.aliases.begin(), entry.aliases.end());
  }
  std::vector<std::string> meant = names;
  std::erase_if(
      meant, [&](const auto& name) { return source.size() < 3 || !contains(name, lower(source)); });
  if (const auto close = closest_word(source, names); close && meant.empty()) meant = {*close};
  throw InputError(fmt::format(
      "{}: no such file or catalog machine; {}", source,
      meant.empty() ? "'gputopo catalog' lists the machines"
                    : "did you mean " + join(meant, " or ") + "? (see 'gputopo catalog')"));
}

// Nothing if the source is a file. A catalog name wins over a file, which `./name` reaches.
std::optional<NodeEvidence> catalog_or_folder(const std::string& source,
                                              const LoadOptions& options) {
  if (source == "-") return std::nullopt;
  std::optional<Machine> machine = catalog_machine(source);
  if (!machine) {
    std::error_code error;
    if (!std::filesystem::exists(source, error) && !error) refuse_unknown_source(source);
    if (!std::filesystem::is_directory(source, error)) return std::nullopt;
    machine = naming(source, [&] { return read_kfd_folder(source); });
  }
  return NodeEvidence{source, topology_from(std::move(*machine), source, options)};
}

NodeEvidence node_in(const SourceFile& file, const LoadOptions& options) {
  std::optional<Capture> capture;
  Machine machine = naming(file.name(), [&] {
    const Format& format = require_format(file.text(), Holds::machine);
    if (format.machine) return format.machine(file.text(), options);
    return build_machine(capture.emplace(format.capture(file.text())).data());
  });
  return {file.name(), topology_from(std::move(machine), file.name(), options), capture};
}

// `format` saves a second look at the text, where it is known already.
Measurement measurement_in(const SourceFile& file, const Format* format = nullptr) {
  return naming(file.name(), [&] {
    if (!format) format = &require_format(file.text(), Holds::measurement);
    Measurement measurement = format->measurement(file.text());
    check_possible(measurement);
    // Our own format holds its runs whole.
    if (!format->holds(Holds::machine)) take_hosts_from_name(measurement, file.name());
    if (measurement.name.empty()) measurement.name = file.name();
    return measurement;
  });
}

// A script's log may hold a result beside a machine, but a document holds one thing.
const Format* format_of_result(const SourceText& text) {
  const bool is_document = trim(text).starts_with('{');
  const Format* machine = is_document ? marked_format(text, Holds::machine) : nullptr;
  if (machine && !machine->holds(Holds::measurement)) return nullptr;
  return marked_format(text, Holds::measurement);
}

std::optional<Measurement> result_beside_node(const SourceFile& file, const Format* format) {
  if (!format) return std::nullopt;
  try {
    return measurement_in(file, format);
  } catch (const InputError& error) {
    Measurement unread{file.name()};
    unread.add_trouble(TroubleKind::unread, error.what());
    return unread;
  }
}

// A program may print anything, so only what other tools print into a log is looked for.
NodeAndResult job_log_in(SiftedFile sifted, const LoadOptions& options) {
  NodeAndResult found{.job_log = std::move(sifted.log)};
  const SourceFile file(sifted.content ? *sifted.content : std::string_view(), sifted.name);
  if (!sifted.content) {
    found.result = Measurement{sifted.name};
    found.result->add_trouble(TroubleKind::unread,
                              "its runs of nccl-tests are too long; split the file");
  } else if (looks_like_printed_results(file.text())) {
    found.result = result_beside_node(file, format_of_result(file.text()));
  }
  const auto is_pasted_machine = [&](const Format& format) {
    return format.machine && format.layout != Layout::whole && format.matches(file.text());
  };
  try {
    if (std::ranges::any_of(formats(), is_pasted_machine)) found.node = node_in(file, options);
  } catch (const InputError& error) {
    if (found.result) found.result->add_trouble(TroubleKind::unread, error.what());
  }
  found.job_log->beside_result = found.result.has_value();
  return found;
}

}  // namespace

NodeEvidence load_node(const std::string& source, const LoadOptions& options) {
  if (auto node = catalog_or_folder(source, options)) return std::move(*node);
  return node_in(SourceFile(source), options);
}

NodeEvidence parse_node(std::string_view content, const std::string& name,
                        const LoadOptions& options) {
  return node_in(SourceFile(content, name), options);
}

NodeAndResult load_node_or_result(const std::string& source, const LoadOptions& options) {
  if (auto node = catalog_or_folder(source, options)) return {std::move(node)};
  SiftedFile sifted = sift_file(source);
  if (sifted.log) return job_log_in(std::move(sifted), options);
  const SourceFile file(*std::exchange(sifted.content, {}), sifted.name);
  const Format* result = naming(file.name(), [&] { return format_of_result(file.text()); });
  // The first brings its own machine. The second would pass for a matrix of GPUs.
  if (result && (result->holds(Holds::machine) || result->is_of_hosts))
    return {.result = measurement_in(file, result)};
  try {
    return {node_in(file, options), result_beside_node(file, result)};
  } catch (const InputError& not_a_node) {
    try {
      Measurement alone = measurement_in(file, result);
      const Format* machine = marked_format(file.text(), Holds::machine);
      if (machine && machine->layout != Layout::whole) {
        alone.add_trouble(TroubleKind::unread, not_a_node.what());
      }
      return {.result = std::move(alone)};
    } catch (const InputError&) {
      // The complaint is that of the kind which the text is more like.
      const Format* format =
          naming(file.name(), [&] { return identify(file.text(), Holds::machine); });
      if (format && format->holds(Holds::measurement) && !format->holds(Holds::machine)) throw;
      if (format) throw not_a_node;
      const bool uses_nccl = contains(file.text(), "NCCL version") || contains(file.text(), "nccl");
      throw UnknownText(say("{}{}", not_a_node.message(),
                            uses_nccl ? "; or a job's log, made with NCCL_DEBUG=INFO" : ""));
    }
  }
}

Topology load_topology(const std::string& source, const LoadOptions& options) {
  return load_node(source, options).topology;
}

Topology parse_topology(std::string_view content, const std::string& name,
                        const LoadOptions& options) {
  return parse_node(content, name, options).topology;
}

Topology topology_from_matrix(const BandwidthMatrix& matrix, const std::string& name,
                              const LoadOptions& options) {
  return topology_from(naming(name, [&] { return describe_matrix(matrix); }), name, options);
}

Measurement load_measurement(const std::string& path) { return measurement_in(SourceFile(path)); }

Measurement parse_measurement(std::string_view content, const std::string& name) {
  return measurement_in(SourceFile(content, name));
}

}  // namespace gputopo
