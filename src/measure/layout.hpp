#pragma once

#include "measure/subject.hpp"

/// The shape of a result: its settings, its matrices and its series.
namespace gputopo {

/// The request, with its gaps filled from the result that it resumes.
MeasureRequest with_resumed_settings(MeasureRequest request);

/// Every matrix, with no cells but those that a resumed result holds. Adds to the subject's
/// warnings. Throws InputError if that result is of another machine or other settings.
Measurement lay_out(Subject& subject, const MeasureRequest& request);

/// False for a cell that stands for no test.
bool is_tested(const MeasuredMatrix& matrix, int row, int column);

/// For three sizes or more, each test's median over the pairs that are wired alike.
std::vector<Series> series_of(const Measurement& measurement);

}  // namespace gputopo
