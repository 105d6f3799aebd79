#pragma once

#include <string>

#include "base/json.hpp"
#include "gputopo/ops/jobs.hpp"
#include "gputopo/ops/ranks.hpp"
#include "gputopo/ops/show.hpp"
#include "gputopo/ops/traffic.hpp"

/// The operations' results as text for a terminal, and as the objects that `--json` prints.
/// Programs depend on those fields: add, but never change one.
namespace gputopo {

/// An object with the `schema` field, to add to.
Json result_object();

/// A line on the machine, its tree, and its pairs. Unless `all` is set, pairs that are all alike
/// get a sentence and no matrix.
std::string format_wiring(const Topology& topology, bool all);
std::string to_text(const ops::Shown& shown, Spelling spelling, bool all = false);
Json to_json(const ops::Shown& shown);

Json to_json(const Selection& selection);
Json to_json(const ops::Chosen& chosen);
/// Adds `env` and `command`.
Json with_launch(Json result, const Launch& launch);

std::string binding_table(const ops::NodePlan& plan);
/// srun's `--cpu-bind` flag. Throws Unavailable if a rank's CPUs are not known.
std::string binding_srun_flag(const ops::NodePlan& plan);
Json to_json(const ops::NodePlan& plan);

/// Long lists are cut short, unless `everything` is set.
Message to_text(const ops::Routed& routed, bool everything);
/// It refers to `routed`, which must outlive it.
Json to_json(const ops::Routed& routed);

/// None of it grows with the number of nodes.
std::string to_text(const ops::Explored& explored, Spelling spelling);
Json to_json(const ops::Explored& explored);

}  // namespace gputopo
