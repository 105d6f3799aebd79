#pragma once

#include "report/choice.hpp"
#include "report/figure.hpp"
#include "report/wording.hpp"

/// Matrices with GPUs along one side only would each be a thin panel, so they share one.
namespace gputopo {

/// Copies between the host and GPUs, or the local copy of a lone GPU.
bool can_stack(const MeasuredMatrix& matrix);
/// Whether all can be stacked, and each is of one GPU.
bool are_of_one_gpu(const Matrices& matrices);

/// Each test's largest size, or every size where they make at most `most` rows.
Matrices rows_to_stack(const Matrices& matrices, int most);

/// Joins the heatmaps from `first_panel` on, which are those of `matrices` in order, into panels
/// with a row a test and a column a GPU.
void stack_panels(Figure& figure, std::size_t first_panel, const Matrices& matrices,
                  const std::string& heading, const Wording& wording);

}  // namespace gputopo
