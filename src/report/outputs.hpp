#pragma once

#include <string>
#include <vector>

#include "gputopo/host_check.hpp"
#include "report/figure.hpp"
#include "report/wording.hpp"

/// The forms of a report that are not pictures.
namespace gputopo {

std::string figure_text(const Figure& figure, bool coloured);
/// Text on a colour, for a terminal.
std::string on_colour(const std::string& text, Colour back);
std::string padded_left(const std::string& text, int width);
int widest_of(const std::vector<std::string>& texts);

/// A row for each cell, and for each size of a series.
std::string report_csv(const std::vector<RatedMatrix>& matrices, const Wording& wording);

/// A row for each run, in the columns that load_measurement reads.
std::string runs_csv(const HostVerdict& verdict, const Wording& wording);

struct PageSection {
  std::string heading;  ///< Plain text.
  std::string markup;
  bool folded = false;
};

PageSection figure_section(std::string heading, const Figure& figure);
/// Lines of plain text.
PageSection list_section(std::string heading, const std::vector<std::string>& lines);
/// What `check` says of each input, the worst first.
PageSection findings_section(const Wording& wording);
PageSection findings_section(const HostVerdict& verdict, Spelling spelling);
/// The diagram, and what the topology assumed.
PageSection machine_section(const Topology& topology, Spelling spelling);

/// A page that loads nothing else. Sections with no markup are left out.
std::string html_page(const std::string& title, const std::vector<PageSection>& sections);

}  // namespace gputopo
