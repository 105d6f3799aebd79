#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gputopo/report.hpp"

/// What a report draws, as plain values. All text is UTF-8, and is escaped where it is drawn.
namespace gputopo {

enum class ScaleKind {
  value,   ///< Absolute values, from the least to the greatest in the figure.
  share,   ///< Percent of peak, from 0 to 100.
  change,  ///< Percent gained or lost, as far to either side of 0.
};

/// The heatmaps of one scale stand side by side, with one colour bar.
struct ColourScale {
  ScaleKind kind = ScaleKind::value;
  std::string label;  ///< With its unit: "Bandwidth (GB/s)".
  bool logarithmic = false;
  std::optional<ValueRange> range;  ///< In place of its kind's own.
};

enum class CellMark {
  none,
  failed,   ///< Crossed out: the copy failed, hung or gave wrong bytes.
  flagged,  ///< A notch in the corner, for the caption to explain.
};

struct HeatCell {
  std::optional<double> value;  ///< Gives the colour. Without it the cell is drawn as missing.
  std::string text;             ///< Short: "64.6", "32%", "hung". A newline starts a smaller line.
  CellMark mark = CellMark::none;
  std::string tooltip;
  std::string blamed;  ///< The part at fault, if the cell is slow. It is then framed.
};

struct Heatmap {
  std::string title;
  std::string row_axis;
  std::string column_axis;
  std::vector<std::string> rows;
  std::vector<std::string> columns;
  std::vector<std::vector<HeatCell>> cells;  ///< By row, then column.
  std::size_t scale = 0;                     ///< An index into Figure::scales.
};

struct ChartPoint {
  double bytes = 0;
  double value = 0;
};

struct ChartLine {
  std::string name;
  std::vector<ChartPoint> points;
  bool dashed = false;                ///< A prediction or a peak.
  std::optional<std::size_t> colour;  ///< Lines with one number look alike. By default, its place.
};

/// Values against message size, which runs along a logarithmic axis.
struct LineChart {
  std::string title;
  std::string value_axis;  ///< With its unit.
  std::vector<ChartLine> lines;
  bool logarithmic = false;  ///< Of the value axis, which otherwise starts at 0.
  std::string size_axis = "Message size";
  std::optional<ValueRange> range;  ///< Of the value axis. Points beyond it are left out.
};

/// The worst of the runs that share a place in a HostMap.
struct HostCell {
  int row = 0;
  int column = 0;
  HeatCell shown;  ///< Its value is the speed in percent of the usual one, if it was judged.
  bool slow = false;
};

struct RowGroup {
  std::string name;
  std::vector<int> rows;  ///< Ascending, and never empty.
};

/// A heatmap of bounded size that holds only the cells with a run.
struct HostMap {
  std::string title;
  bool of_pairs = false;     ///< Columns are the rows again. Otherwise hosts fill row after row.
  bool named_cells = false;  ///< A cell's text starts with a line for its host.
  std::vector<std::string> rows;  ///< The first host of each.
  int columns = 0;
  int hosts_per_cell = 1;  ///< At most, along one side.
  std::vector<HostCell> cells;
  std::vector<RowGroup> domains;
  std::vector<RowGroup> blamed;
};

/// The figures of like runs, for a histogram.
struct Spread {
  std::string title;
  std::string unit;
  std::vector<double> values;  ///< Ascending, and never empty.
  std::vector<double> slow;    ///< These are among the values too.
  std::vector<double> usual;   ///< One for each distance in the network.
};

struct TextList {
  std::string heading;
  std::vector<std::string> lines;
};

struct HostPanel {
  HostMap map;
  std::vector<Spread> spreads;
  std::vector<TextList> lists;
};

using Panel = std::variant<Heatmap, LineChart, HostPanel>;

struct Figure {
  std::string title;
  std::string caption;  ///< Wrapped to fit. A newline starts a paragraph.
  std::vector<ColourScale> scales;
  std::vector<Panel> panels;
  std::optional<Palette> colours;  ///< By default, each kind of scale has its own.
  std::optional<FigureSize> size;
};

/// The key to its slow cells, such as `Slow: link 5-6`. Empty if it has none.
std::string slow_key(const Figure& figure);

struct Colour {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
  bool operator==(const Colour&) const = default;
};

/// The colours of one scale, fitted to all the heatmaps that share it.
class ColourMap {
 public:
  ColourMap(const Figure& figure, std::size_t scale);

  ScaleKind kind() const { return kind_; }
  bool is_logarithmic() const { return logarithmic_; }
  double low() const { return low_; }
  double high() const { return high_; }
  /// From 0 at low() to 1 at high(). A value beyond either end is at that end.
  double position(double value) const;
  Colour at_position(double position) const;
  Colour colour(double value) const { return at_position(position(value)); }

 private:
  ScaleKind kind_;
  bool logarithmic_;
  Palette palette_;
  double low_ = 0;
  double high_ = 100;
};

/// Blue if healthy and orange if slow, whatever the figure, which sets only the shade.
Colour run_colour(double percent_of_usual, bool slow);

/// Black or white, whichever stands out more. The contrast is never under 4.5 to 1.
Colour text_colour_on(Colour background);

/// With `interactive`, an <svg> element to put in a page: each cell is a focusable
/// <rect class="cell"> with its tooltip in `data-tip`.
std::string figure_svg(const Figure& figure, bool interactive = false);
std::string figure_png(const Figure& figure);
std::string figure_pdf(const Figure& figure);

}  // namespace gputopo
