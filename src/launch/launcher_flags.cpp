// What the flags of torchrun, accelerate, vLLM, SGLang and DeepSpeed say about GPUs.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "gputopo/error.hpp"
#include "gputopo/job.hpp"
#include "gputopo/limits.hpp"
#include "util/collections.hpp"
#include "util/text.hpp"

namespace gputopo {
namespace {

using Words = std::vector<std::string>;
using Flags = std::map<std::string, std::string>;

bool is_script(const std::string& word) { return word.ends_with(".py") || word.ends_with(".sh"); }

bool is_module_flag(const std::string& word) { return word == "-m" || word == "--module"; }

std::string_view program_name(const std::string& word) { return split(word, '/').back(); }

bool follows_long_flag(const Words& command, std::size_t at) {
  return at > 0 && command[at - 1].starts_with("--") && command[at - 1] != "--" &&
         !contains(command[at - 1], "=");
}

// Under these, a program's flags count the GPUs of one rank, and not those of the node.
bool starts_many_ranks(const Words& command) {
  const std::vector<std::string_view> launchers{"mpirun", "mpiexec", "orterun", "horovodrun"};
  for (std::size_t at = 0; at < command.size() && !is_script(command[at]); ++at) {
    if (command[at].starts_with('-') || follows_long_flag(command, at)) continue;
    if (has(launchers, split(program_name(command[at]), '.').front())) return true;
  }
  return false;
}

// The flags from `first` up to the next script or module, whose own arguments follow it. Names get
// `-` for `_`, and the last of a repeated flag counts, as in argparse. `first` is moved past it.
Flags next_flags(const Words& command, std::size_t& first) {
  Flags flags;
  const std::size_t start = first;
  for (; first < command.size(); ++first) {
    const std::string& word = command[first];
    if (!word.starts_with('-')) {
      if (is_script(word) || (first > start && is_module_flag(command[first - 1]))) break;
      continue;
    }
    const auto equals = word.find('=');
    std::string name = word.substr(0, equals);
    std::ranges::replace(name, '_', '-');
    const bool value_follows = first + 1 < command.size();
    flags[name] = equals != std::string::npos ? word.substr(equals + 1)
                  : value_follows             ? command[first + 1]
                                              : "";
  }
  ++first;
  return flags;
}

// Nothing also for words such as torchrun's `auto`.
std::optional<int> count_in(const Flags& flags, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const auto flag = flags.find(name);
    const auto count = flag == flags.end() ? std::nullopt : parse_double(flag->second);
    if (!count) continue;
    if (*count < 1 || *count > limits::ranks || !parse_int(flag->second)) {
      throw InputError(fmt::format("the command's {} is {}; give a count from 1 to {}", name,
                                   in_quotes(flag->second), limits::ranks));
    }
    return static_cast<int>(*count);
  }
  return std::nullopt;
}

int on_each_node(std::int64_t total, int nodes) {
  if (total % nodes != 0) {
    throw InputError(fmt::format(
        "the command's {} processes do not divide among its {} machines; give -n", total, nodes));
  }
  return static_cast<int>(std::min<std::int64_t>(total / nodes, limits::ranks));
}

std::optional<int> count_by(const Flags& flags) {
  if (const auto count = count_in(flags, {"--nproc-per-node", "--ngpus"})) return count;
  if (const auto total = count_in(flags, {"--num-processes"})) {
    return on_each_node(*total, count_in(flags, {"--num-machines"}).value_or(1));
  }
  const auto tensor = count_in(flags, {"--tensor-parallel-size", "-tp"});
  const auto pipeline = count_in(flags, {"--pipeline-parallel-size", "-pp"});
  const auto local_data = count_in(flags, {"--data-parallel-size-local", "-dpl"});
  const auto data = local_data ? local_data : count_in(flags, {"--data-parallel-size", "-dp"});
  if (!tensor && !pipeline && !data) return std::nullopt;
  return on_each_node(std::int64_t{tensor.value_or(1)} * pipeline.value_or(1) * data.value_or(1),
                      local_data ? 1 : count_in(flags, {"--nnodes"}).value_or(1));
}

// With attention split by data, the copies share the GPUs of one tensor-parallel group.
std::optional<int> count_by_sglang(const Flags& flags) {
  const auto tensor = count_in(flags, {"--tp", "--tp-size", "--tensor-parallel-size"});
  const auto pipeline = count_in(flags, {"--pp", "--pp-size", "--pipeline-parallel-size"});
  const auto data = count_in(flags, {"--dp", "--dp-size", "--data-parallel-size"});
  if (!tensor && !pipeline && !data) return std::nullopt;
  const int copies = flags.contains("--enable-dp-attention") ? 1 : data.value_or(1);
  return on_each_node(std::int64_t{tensor.value_or(1)} * pipeline.value_or(1) * copies,
                      count_in(flags, {"--nnodes"}).value_or(1));
}

// The flags of the launcher with this name, run as a program or a Python module.
Flags flags_of(const Words& command, const std::string& launcher) {
  bool in_script = false;
  std::size_t first = 0;
  for (; first < command.size(); ++first) {
    const auto base = program_name(command[first]);
    const bool named = base == launcher || base == launcher + "-launch" ||
                       (launcher == "deepspeed" && first == 0 && base == "ds") ||
                       base.starts_with(launcher + ".launch") ||
                       base.starts_with(launcher + ".commands");
    // In `train.py --strategy deepspeed`, the name is only the value of a script's flag.
    const bool is_value = in_script && follows_long_flag(command, first);
    if (named && !is_value) break;
    in_script = in_script || is_script(command[first]);
  }
  return next_flags(command, first);
}

}  // namespace

std::optional<int> gpus_asked_by(const std::vector<std::string>& command) {
  if (starts_many_ranks(command)) {
    for (const char* launcher :
         {"torchrun", "torch.distributed", "torch.distributed.run", "accelerate"}) {
      if (const auto count = count_by(flags_of(command, launcher))) return count;
    }
    return std::nullopt;
  }
  // Its short flags mean other things to other programs.
  if (const auto count = count_by_sglang(flags_of(command, "sglang"))) return count;
  for (std::size_t first = 1; first < command.size();) {
    const Flags flags = next_flags(command, first);
    if (const auto count = count_by(flags)) return count;
    if (flags.contains("--nproc-per-node")) break;  // `auto` or `gpu`: whatever is visible
  }
  return std::nullopt;
}

void check_keeps_mask(const std::vector<std::string>& command) {
  const Flags deepspeed = flags_of(command, "deepspeed");
  for (std::string name : {"--num-gpus", "--include", "--exclude", "-i", "-e", "--num-nodes"}) {
    // A short flag's `host:0,1` may follow with no space.
    const auto flag = std::ranges::find_if(deepspeed, [&](const auto& each) {
      return each.first == name ||
             (name.size() == 2 && each.first.starts_with(name) && contains(each.first, ":"));
    });
    if (flag == deepspeed.end() || (name == "--num-nodes" && flag->second == "1")) continue;
    const std::string count = name == "--num-gpus" ? printable(flag->second) : "K";
    if (name.starts_with("--num-")) name[5] = '_';
    throw InputError(
        fmt::format("DeepSpeed drops the GPU mask when it is given {0}; remove {0} and use "
                    "'gputopo run -n {1}'",
                    name, count));
  }
  const Flags accelerate = flags_of(command, "accelerate");
  if (const auto ids = accelerate.find("--gpu-ids");
      ids != accelerate.end() && ids->second != "all") {
    throw InputError("accelerate replaces the GPU mask when it is given --gpu_ids; remove that");
  }
}

}  // namespace gputopo
