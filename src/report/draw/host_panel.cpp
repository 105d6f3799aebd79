#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "report/draw/panels.hpp"
#include "report/draw/ticks.hpp"
#include "report/wording.hpp"

namespace gputopo::draw {
namespace {

constexpr double histogram_width = 220;
constexpr double all_histograms_height = 96;
constexpr int histogram_bins = 55;
/// One slow run among thousands must still be seen.
constexpr double lowest_bar = 2.5;
constexpr double side_text = 6.5;
constexpr double widest_side_line = 290;

struct Histogram {
  double top_value = 1;
  std::array<int, histogram_bins> all{};
  std::array<int, histogram_bins> slow{};

  explicit Histogram(const Spread& spread) {
    double most = spread.values.back();
    for (const double usual : spread.usual) most = std::max(most, usual);
    if (most > 1e-12) top_value = 1.07 * std::min(most, 1e300);
    for (const double value : spread.values) ++all[bin_of(value)];
    for (const double value : spread.slow) ++slow[bin_of(value)];
  }

  double x(double value) const { return histogram_width * std::clamp(value / top_value, 0.0, 1.0); }
  int bin_of(double value) const {
    return std::min(static_cast<int>(x(value) / histogram_width * histogram_bins),
                    histogram_bins - 1);
  }
};

void add_bars(Scene& scene, const Histogram& histogram, bool judged, double height) {
  const int tallest = std::ranges::max(histogram.all);
  const double width = histogram_width / histogram_bins;
  for (int bin = 0; bin < histogram_bins; ++bin) {
    double foot = height;
    for (const bool slow : {true, false}) {
      const int count = slow ? histogram.slow[bin] : histogram.all[bin] - histogram.slow[bin];
      if (count == 0) continue;
      const double tall = std::max(height * count / tallest, lowest_bar);
      foot -= tall;
      scene.add(Box{{bin * width, foot},
                    width - 2 * pixel,
                    tall,
                    judged ? run_colour(slow ? 50 : 110, slow) : missing_fill});
    }
  }
  scene.add(
      Text{{-3, baseline_for(0, side_text)}, std::to_string(tallest), side_text, Anchor::end});
  scene.add(Text{{-3, height}, "0", side_text, Anchor::end});
  scene.add(Text{{-5, height / 2}, "Runs", side_text, Anchor::end, soft_ink});
}

std::string spread_summary(const Spread& spread) {
  std::vector<std::string> usual;
  for (const double value : spread.usual) {
    if (usual.empty() || usual.back() != cell_figure(value)) usual.push_back(cell_figure(value));
  }
  if (usual.empty()) return "unjudged";
  return fmt::format("usual {} (dashed), {} of {} slow", join(usual, ", "), spread.slow.size(),
                     spread.values.size());
}

Scene histogram_scene(const Spread& spread, double height) {
  Scene scene;
  const Histogram histogram(spread);
  add_bars(scene, histogram, !spread.usual.empty(), height);
  for (const double usual : spread.usual)
    scene.add(Path{{{histogram.x(usual), height}, {histogram.x(usual), -2}}, ink, 0.5, true});
  scene.add(Path{{{0, 0}, {0, height}, {histogram_width, height}}, soft_ink, 0.5});
  for (const double tick : linear_ticks(0, histogram.top_value)) {
    const double x = histogram.x(tick);
    scene.add(Path{{{x, height}, {x, height + 2}}, soft_ink, 0.5});
    scene.add(Text{{x, height + 1.4 * side_text}, tick_text(tick), side_text, Anchor::middle});
  }
  scene.add(Text{{histogram_width / 2, height + 2.7 * side_text},
                 spread.unit + ": " + spread_summary(spread),
                 side_text,
                 Anchor::middle,
                 soft_ink});
  const double size = 1.2 * side_text;
  scene.add_line(Text{{histogram_width / 2, -0.8 * size}, spread.title, size, Anchor::middle},
                 histogram_width);
  return scene;
}

Scene list_scene(const TextList& list) {
  Scene scene;
  scene.add(Text{{}, list.heading, 1.2 * side_text});
  double baseline = 0.2 * side_text;
  for (const std::string& line : list.lines) {
    baseline += 1.25 * side_text;
    scene.add_line(Text{{0, baseline}, line, side_text, Anchor::start, soft_ink}, widest_side_line);
  }
  return scene;
}

void stack_under(Scene& column, Scene next, double left, double gap) {
  const double top = column.shapes.empty() ? 0 : column.bounds.bottom + gap - next.bounds.top;
  column.add(std::move(next), {left, top});
}

}  // namespace

Scene host_panel_scene(const HostPanel& panel, const Sizes& sizes) {
  Scene side;
  for (const Spread& spread : panel.spreads) {
    const auto count = static_cast<double>(panel.spreads.size());
    stack_under(side, histogram_scene(spread, all_histograms_height / (count + 0.5)), 0, 4);
  }
  const double left = side.bounds.left;
  for (const TextList& list : panel.lists) stack_under(side, list_scene(list), left, 4);

  Scene scene = host_map_scene(panel.map, sizes);
  stack_under(scene, host_key_scene(panel.map, sizes), scene.bounds.left, 0.8 * sizes.text);
  const Point beside{scene.bounds.right + 1.5 * sizes.text - side.bounds.left, 0};
  if (!side.shapes.empty()) scene.add(std::move(side), beside);
  return scene;
}

}  // namespace gputopo::draw
