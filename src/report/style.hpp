#pragma once

#include "report/figure.hpp"

/// A user's choices of how figures look.
namespace gputopo {

/// Throws InputError for a range or size that nothing can be drawn in.
void check_style(const FigureStyle& style);

/// Gives a report's main figure its colours, size and panel titles, and strips it if it is bare.
/// Throws InputError if there are more titles than panels.
void apply_style(Figure& figure, const FigureStyle& style);

/// Whether values on this range are drawn logarithmically, where `usually` is the default.
bool is_logarithmic(const FigureStyle& style, const std::optional<ValueRange>& range, bool usually);

}  // namespace gputopo
