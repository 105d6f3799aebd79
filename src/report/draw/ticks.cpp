#include "report/draw/ticks.hpp"

#include <fmt/format.h>

#include <cmath>
#include <initializer_list>

namespace gputopo::draw {
namespace {

constexpr double slack = 1e-9;
constexpr std::size_t most_ticks = 8;

std::vector<double> decade_ticks(double low, double high, std::initializer_list<double> factors,
                                 int stride) {
  std::vector<double> ticks;
  const auto last = static_cast<int>(std::ceil(std::log10(high)));
  for (auto power = static_cast<int>(std::floor(std::log10(low))); power <= last; ++power) {
    if (power % stride != 0) continue;
    for (const double factor : factors) {
      const double tick = factor * std::pow(10, power);
      if (tick / low >= 1 - slack && tick / high <= 1 + slack) ticks.push_back(tick);
    }
  }
  return ticks;
}

}  // namespace

double round_step(double span) {
  const double decade = std::pow(10, std::floor(std::log10(span / 7)));
  for (const double factor : {1, 2, 5}) {
    if (factor * decade >= span / 7) return factor * decade;
  }
  return 10 * decade;
}

std::vector<double> linear_ticks(double low, double high) {
  std::vector<double> ticks;
  const double step = round_step(high - low);
  const double first = std::ceil(low / step - slack);
  for (int i = 0; ticks.size() < most_ticks && first + i <= high / step + slack; ++i) {
    ticks.push_back((first + i) * step);
  }
  return ticks;
}

std::vector<double> logarithmic_ticks(double low, double high) {
  if (!(low > 0)) return {};
  std::vector<double> ticks = decade_ticks(low, high, {1, 2, 5}, 1);
  if (ticks.size() < 4) return linear_ticks(low, high);
  if (ticks.size() > most_ticks) ticks = decade_ticks(low, high, {1, 3}, 1);
  for (int stride = 1; ticks.size() > most_ticks; ++stride) {
    ticks = decade_ticks(low, high, {1}, stride);
  }
  return ticks;
}

std::vector<double> size_ticks(double low, double high) {
  const auto first = static_cast<int>(std::ceil(std::log2(low) - slack));
  const auto last = static_cast<int>(std::floor(std::log2(high) + slack));
  if (last <= first) return low == high ? std::vector{low} : std::vector{low, high};
  std::vector<double> ticks;
  for (const int stride : {1, 2, 3, 4, 5, 10}) {
    ticks.clear();
    for (int power = first; power <= last; ++power) {
      if (power % stride == 0) ticks.push_back(std::ldexp(1, power));
    }
    if (ticks.size() <= most_ticks) break;
  }
  return ticks;
}

std::string tick_text(double value) { return fmt::format("{:.7g}", value == 0 ? 0 : value); }

}  // namespace gputopo::draw
