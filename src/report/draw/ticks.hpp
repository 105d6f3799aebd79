#pragma once

#include <string>
#include <vector>

/// Round values for an axis. Each list is ascending and within the range given.
namespace gputopo::draw {

/// 1, 2 or 5 times a power of ten, which parts `span` into three to seven.
double round_step(double span);
std::vector<double> linear_ticks(double low, double high);
std::vector<double> logarithmic_ticks(double low, double high);
/// At most eight powers of two, or the ends if the range holds under two of them.
std::vector<double> size_ticks(double low, double high);

std::string tick_text(double value);

}  // namespace gputopo::draw
