#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gputopo/measurement.hpp"
#include "gputopo/network.hpp"

/// Draws measurements. It is in gputopo::report, the one library that links cairo.
namespace gputopo {

struct ReportInput {
  Measurement measurement;
  std::optional<Topology> topology;  ///< Gives the peaks. By default, the measurement's own.
};

enum class ReportView {
  /// `hosts` for runs of one test on three sets of hosts or more. Otherwise absolute values, and
  /// shares of peak where there is a topology.
  automatic,
  absolute,
  share,
  change,  ///< From the first of two inputs to the second.
  hosts,   ///< The runs of all inputs in one map, each against its like.
};

enum class Palette { viridis, cividis, magma, plasma, blues, greys };
enum class ValueScale { linear, logarithmic };

/// What a local copy is held against.
enum class Diagonal {
  copy,    ///< The most that such a copy can reach, since it both reads and writes the memory.
  memory,  ///< The whole memory bandwidth, as published figures have it.
};

struct ValueRange {
  double low = 0;
  double high = 0;
};

/// In inches.
struct FigureSize {
  double width = 0;
  std::optional<double> height;  ///< By default, what the panels need.
};

/// How a report looks. What is not set is fitted to the results.
struct FigureStyle {
  std::optional<Palette> colours;   ///< Of values and shares.
  std::optional<ValueScale> scale;  ///< Of values, in colour bars and charts.
  /// Of bandwidths, or of latencies if there is none. In the views `share` and `change`, percent.
  std::optional<ValueRange> range;
  std::optional<FigureSize> size;         ///< Of an SVG, PNG or PDF.
  std::vector<std::string> panel_titles;  ///< Of the first panels, in reading order.
  bool bare = false;                      ///< A figure has no title and no caption.
};

struct ReportOptions {
  std::string title;  ///< Where empty, these two are made from the inputs.
  std::string caption;
  /// Of the devices, in order. One alone is their kind, and else one an input names the inputs.
  std::vector<std::string> labels;
  bool gibibytes = false;
  ReportView view = ReportView::automatic;
  std::vector<std::string> only;          ///< Draw just what has one of these texts in its name.
  Spelling spelling = as_argument;        ///< Of the remedies in a page or figure.
  std::optional<Network> network;         ///< Orders hosts by domain, and lets switches be blamed.
  std::vector<std::string> file_labels;   ///< A name for each input.
  std::vector<std::string> device_kinds;  ///< Such as `GCD`: one for all inputs, or one each.
  Diagonal diagonal = Diagonal::copy;
  FigureStyle style;
};

/// `json` holds the figures, and draws nothing.
enum class ReportFormat { text, coloured_text, svg, png, pdf, csv, html, json };

std::string_view name_of(ReportView view);
std::string_view name_of(Palette palette);
std::string_view name_of(ValueScale scale);
std::string_view name_of(Diagonal diagonal);

struct Rendered {
  std::string content;
  Messages warnings;
  Messages notes;  ///< What a picture or a terminal had no room for.
};

/// Throws InputError if there is nothing to draw, or the options or a topology do not fit.
Rendered render_report(const std::vector<ReportInput>& inputs, ReportFormat format,
                       const ReportOptions& options = {});

}  // namespace gputopo
