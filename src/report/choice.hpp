#pragma once

#include <string>
#include <vector>

#include "report/rated_matrix.hpp"

/// Which of many results a report draws.
namespace gputopo {

using Matrices = std::vector<const RatedMatrix*>;

/// Its name, and what the name leaves out: `gpu-to-gpu, kernel, both ways`.
std::string test_title(const MeasuredMatrix& matrix);
/// The same, with the message size.
std::string matrix_title(const MeasuredMatrix& matrix);
std::string run_title(const HostRun& run);

/// The results whose title has one of these texts, or all of its parts between commas.
/// Throws InputError if none has.
std::vector<ReportInput> keep_only(std::vector<ReportInput> inputs,
                                   const std::vector<std::string>& only);

/// Matrices that differ only in size or in their input, the most telling test first.
std::vector<Matrices> group_by_test(const Matrices& matrices);

/// All, if they are at most `most`. Otherwise each input's most telling test, at its largest sizes.
Matrices main_matrices(const Matrices& matrices, int most);

/// Says which matrices of `all` are not in `drawn`, and how to draw them. Empty if none.
Message left_out_note(const Matrices& all, const Matrices& drawn);

}  // namespace gputopo
