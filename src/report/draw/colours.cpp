#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "report/figure.hpp"

namespace gputopo {
namespace {

// Lightness runs one way along each ramp (each half, for change), so that all can be read in grey
// and with any kind of colour blindness. In the order of Palette, they sample the maps of van der
// Walt and Smith (viridis, magma, plasma), of Nuñez, Anderton and Renslow (cividis), and of
// Cynthia Brewer's ColorBrewer (blues, greys).
constexpr std::array<std::array<std::uint32_t, 9>, 6> palette_ramps = {{
    {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725},
    {0x00224e, 0x1a386f, 0x434e6c, 0x61656f, 0x7d7c78, 0x9a9376, 0xbbad6d, 0xddc858, 0xfee838},
    {0x000004, 0x1d1147, 0x51127c, 0x832681, 0xb73779, 0xe55064, 0xfb8761, 0xfec287, 0xfcfdbf},
    {0x0d0887, 0x4c02a1, 0x7e03a8, 0xaa2395, 0xcc4778, 0xe56b5d, 0xf89441, 0xfdc328, 0xf0f921},
    {0xf7fbff, 0xdeebf7, 0xc6dbef, 0x9ecae1, 0x6baed6, 0x4292c6, 0x2171b5, 0x08519c, 0x08306b},
    {0xffffff, 0xf0f0f0, 0xd9d9d9, 0xbdbdbd, 0x969696, 0x737373, 0x525252, 0x252525, 0x000000},
}};
constexpr std::array<std::uint32_t, 7> change_ramp = {0x8f3b00, 0xdd8230, 0xf8d2a0, 0xf7f7f5,
                                                      0xb4d4ea, 0x5597c9, 0x16498a};

// So that noise between equal links, or between two equal runs, does not fill the scale.
constexpr double least_ratio = 2;
constexpr double least_change = 10;

Colour ramp_colour(std::span<const std::uint32_t> ramp, double position) {
  const double place = position * static_cast<double>(ramp.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), ramp.size() - 2);
  const auto channel = [&](int shift) {
    const double from = (ramp[below] >> shift) & 0xff;
    const double to = (ramp[below + 1] >> shift) & 0xff;
    return static_cast<std::uint8_t>(
        std::lround(std::lerp(from, to, place - static_cast<double>(below))));
  };
  return {channel(16), channel(8), channel(0)};
}

std::vector<double> values_on_scale(const Figure& figure, std::size_t scale) {
  std::vector<double> values;
  for (const Panel& panel : figure.panels) {
    const auto* heatmap = std::get_if<Heatmap>(&panel);
    if (!heatmap || heatmap->scale != scale) continue;
    for (const auto& row : heatmap->cells) {
      for (const HeatCell& cell : row) {
        if (cell.value && std::isfinite(*cell.value)) values.push_back(*cell.value);
      }
    }
  }
  return values;
}

/// 23.4 gives 20, which a colour bar can label.
double leading_digit_of(double value) {
  const double decade = std::pow(10, std::floor(std::log10(value)));
  return decade > 0 ? std::floor(value / decade) * decade : value;
}

double linear_light(std::uint8_t channel) {
  const double level = channel / 255.0;
  return level <= 0.04045 ? level / 12.92 : std::pow((level + 0.055) / 1.055, 2.4);
}

}  // namespace

ColourMap::ColourMap(const Figure& figure, std::size_t scale)
    : kind_(figure.scales.at(scale).kind),
      logarithmic_(figure.scales[scale].logarithmic),
      // Healthy links reach very different shares, so no share may look like an alarm.
      palette_(
          figure.colours.value_or(kind_ == ScaleKind::share ? Palette::blues : Palette::viridis)) {
  std::vector<double> values = values_on_scale(figure, scale);
  if (const auto& range = figure.scales[scale].range) {
    low_ = range->low;
    high_ = range->high;
  } else if (kind_ == ScaleKind::change) {
    high_ = least_change;
    for (const double value : values) high_ = std::max(high_, std::abs(value));
    low_ = -high_;
  } else if (kind_ == ScaleKind::value) {
    std::erase_if(values, [](double value) { return value <= 0; });
    high_ = values.empty() ? 1 : std::ranges::max(values);
    low_ = high_ / least_ratio;
    for (const double value : values) low_ = std::min(low_, value);
    low_ = logarithmic_ ? leading_digit_of(low_) : 0;
  }
}

double ColourMap::position(double value) const {
  if (std::isnan(value) || value <= low_) return 0;
  if (value >= high_) return 1;
  if (!logarithmic_) return (value / 2 - low_ / 2) / (high_ / 2 - low_ / 2);
  return (std::log(value) - std::log(low_)) / (std::log(high_) - std::log(low_));
}

Colour ColourMap::at_position(double position) const {
  position = std::isnan(position) ? 0 : std::clamp(position, 0.0, 1.0);
  if (kind_ != ScaleKind::change)
    return ramp_colour(palette_ramps.at(static_cast<std::size_t>(palette_)), position);
  // No change stays white, wherever the range puts it.
  const double change = std::lerp(low_, high_, position) / std::max(-low_, high_);
  return ramp_colour(change_ramp, (1 + change) / 2);
}

Colour run_colour(double percent_of_usual, bool slow) {
  const auto between = [&](double low, double high) {
    return std::clamp((percent_of_usual - low) / (high - low), 0.0, 1.0);
  };
  return ramp_colour(change_ramp, slow ? std::lerp(0.0, 0.2, between(10, 80))
                                       : std::lerp(0.6, 0.8, between(80, 120)));
}

Colour text_colour_on(Colour background) {
  // Relative luminance and contrast as WCAG 2 defines them.
  const double luminance = 0.2126 * linear_light(background.red) +
                           0.7152 * linear_light(background.green) +
                           0.0722 * linear_light(background.blue);
  const bool black_stands_out = (luminance + 0.05) / 0.05 >= 1.05 / (luminance + 0.05);
  return black_stands_out ? Colour{0, 0, 0} : Colour{255, 255, 255};
}

}  // namespace gputopo
