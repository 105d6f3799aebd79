#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/infiniband/infiniband.hpp"
#include "formats/text/paste.hpp"
#include "gputopo/export.hpp"
#include "gputopo/load.hpp"
#include "gputopo/measurement.hpp"

/// Every format that is read or written, and the one way to tell which a text is in.
namespace gputopo {

struct CaptureData;

enum class Holds { machine, measurement, graph, network };

/// How a machine stands in its file, and so what else the file can hold.
enum class Layout {
  whole,   ///< The reader takes the whole text, and refuses anything more.
  xml,     ///< One element, inside any text.
  pasted,  ///< Some lines of any text.
};

/// Readers take normalised text, and throw InputError with the place and the mend.
struct Format {
  std::string name;  ///< In the list of what may be given. Empty to stay off it.
  std::function<bool(const SourceText& text)> matches;  ///< Empty if it is only written.
  /// It has no mark of its own, so it is tried only after all that have one.
  bool unmarked = false;
  Layout layout = Layout::whole;

  // What a format holds follows from which of these it has.
  std::function<Machine(const SourceText& text, const LoadOptions& options)> machine;
  CaptureData (*capture)(std::string_view text) = nullptr;  ///< A machine's raw answers.
  Measurement (*measurement)(std::string_view text) = nullptr;
  bool is_of_hosts = false;  ///< Its result is of no one machine.
  bool graph = false;
  Cabling (*network)(std::string_view text) = nullptr;
  /// A network too, whose hosts a list of GUIDs can name.
  Cabling (*fabric)(std::string_view text, const GuidNames& names) = nullptr;

  ExportFormat exported;
  Exported (*write)(const Topology& topology, const ExportOptions& options) = nullptr;
  bool writes_one_host = false;
  Exported (*write_network)(const Network& network) = nullptr;

  bool holds(Holds what) const;
};

const std::vector<Format>& formats();

/// The first format that holds this and has its mark in the text, or null. A script's log may
/// have one for each kind.
const Format* marked_format(const SourceText& text, Holds wanted);
/// That one, or else the first of any kind that matches, or null.
const Format* identify(const SourceText& text, Holds wanted);
/// Throws InputError, saying what the text is and where to give it, unless it holds `wanted`.
/// It also refuses a text that describes a machine in two formats.
const Format& require_format(const SourceText& text, Holds wanted);

}  // namespace gputopo
