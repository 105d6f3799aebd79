#pragma once

#include "report/choice.hpp"
#include "report/figure.hpp"
#include "report/wording.hpp"

/// Matrices to panels. Each function puts like panels on one scale.
namespace gputopo {

void add_absolute_panels(Figure& figure, const Matrices& matrices, const Wording& wording,
                         bool tooltips);
/// Leaves out the matrices that have no peak.
void add_share_panels(Figure& figure, const Matrices& matrices, const Wording& wording,
                      bool tooltips);
void add_change_panel(Figure& figure, const RatedMatrix& before, const RatedMatrix& after,
                      const Wording& wording, bool tooltips);

/// A panel for each input that has totals, with a row a test. They have no peak.
void add_totals_panels(Figure& figure, const Wording& wording);

/// Whether any cell has a share of peak.
bool has_shares(const RatedMatrix& rated);

}  // namespace gputopo
