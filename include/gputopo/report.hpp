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

struct ReportOptions {
  std::string title;  ///< Where empty, these three are made from the inputs.
  std::string caption;
  std::vector<std::string> labels;  ///< Of the devices, in order.
  bool gibibytes = false;
  ReportView view = ReportView::automatic;
  std::vector<std::string> only;    ///< Draw just what has one of these texts in its name.
  Spelling spelling = as_argument;  ///< Of the remedies in a page or figure.
  std::optional<Network> network;   ///< Orders hosts by domain, and lets switches be blamed.
};

/// `json` holds the figures, and draws nothing.
enum class ReportFormat { text, coloured_text, svg, png, pdf, csv, html, json };

std::string_view name_of(ReportView view);

struct Rendered {
  std::string content;
  Messages warnings;
  Messages notes;  ///< What a picture or a terminal had no room for.
};

/// Throws InputError if there is nothing to draw, or an input does not fit its topology.
Rendered render_report(const std::vector<ReportInput>& inputs, ReportFormat format,
                       const ReportOptions& options = {});

}  // namespace gputopo
