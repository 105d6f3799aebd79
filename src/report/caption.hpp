#pragma once

#include <string>
#include <vector>

#include "report/choice.hpp"
#include "report/wording.hpp"

/// The words around the panels.
namespace gputopo {

/// `Bandwidth`, `Latency` or both.
std::string quantities_words(const std::vector<Unit>& units);
/// `GB/s`, `µs` or both.
std::string units_words(const std::vector<Unit>& units, const Wording& wording);

std::string default_title(const Matrices& drawn, const Wording& wording);

/// A line for what is known of each input's method, and then how to read these matrices.
std::vector<std::string> caption_lines(const Matrices& drawn, const Wording& wording);

/// What a reader must not miss, drawn or not: failed copies, and peaks that are absent or wrong.
Messages report_warnings(const std::vector<RatedMatrix>& all, const Wording& wording);

}  // namespace gputopo
