#pragma once

#include "report/draw/scene.hpp"

/// The parts of a page. Each has its origin at the top left of its grid, plot or bar, so that
/// parts line up whatever their titles and labels.
namespace gputopo::draw {

constexpr Colour missing_fill{232, 232, 232};
constexpr Colour failed_fill{255, 232, 229};

struct Sizes {
  double text = 9;    ///< Of axis names. Other text is in proportion.
  double shrink = 1;  ///< Of cells.
};

double cell_side(const Heatmap& heatmap, double shrink);
bool has_room_for_values(double cell_side);

/// Strikes a square through once if it is missing and twice if it failed, leaving its text clear.
void add_strokes(Scene& scene, const Box& box, bool failed, bool has_text);
void add_cell_text(Scene& scene, const Box& box, std::string_view text, bool framed);

Scene heatmap_scene(const Heatmap& heatmap, const ColourMap& colours, const Sizes& sizes);
Scene colour_bar_scene(const ColourMap& colours, const std::string& label, double height,
                       const Sizes& sizes);
/// Explains the missing, failed and slow cells, if the figure has any.
Scene cell_key_scene(const Figure& figure, double width, const Sizes& sizes);
Scene chart_scene(const LineChart& chart, const Sizes& sizes);

Scene host_map_scene(const HostMap& map, const Sizes& sizes);
/// Explains the kinds of cell that the map holds.
Scene host_key_scene(const HostMap& map, const Sizes& sizes);
Scene host_panel_scene(const HostPanel& panel, const Sizes& sizes);

}  // namespace gputopo::draw
