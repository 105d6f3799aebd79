#pragma once

#include "base/files.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/ops/source.hpp"
#include "gputopo/select.hpp"

/// The ways in which operations open their machine.
namespace gputopo::ops {

Measurement load_result(const ResultSource& source);

/// Throws Unavailable if the machine has no GPU.
Topology load_gpus(const Source& source, Messages& warnings);

/// The same, on the measured figures if the source has any.
Topology load_for_planning(const Source& source, Messages& warnings,
                           Objective objective = Objective::ring);

/// The same for starting a job here, so that a source must fit the GPUs that are really there.
Topology load_for_launch(const Source& source, Messages& warnings, Objective objective);

/// Runs `read` on a file's text, and starts its complaints with the file's name.
template <typename Read>
auto read_named(const std::string& path, Read read) {
  const std::string text = read_file(path);
  return naming(path == "-" ? "standard input" : printable(path), [&] { return read(text); });
}

}  // namespace gputopo::ops
