#pragma once

#include <string>
#include <vector>

/// What the stand-ins for CUDA and HIP share. It uses none of the product's code for masks.
namespace standin {

struct RuntimeGpu {
  std::string uuid;
  std::string bus_id;
  std::string parent_uuid;  ///< Of a MIG slice.
};

/// Reads a variable that holds `UUID@BUS_ID[@PARENT_UUID],...`.
std::vector<RuntimeGpu> listed_gpus(const char* variable);

enum class OnRepeat { show_none, stop, skip };

/// Applies the mask in a variable, if it is set. An entry is an index or the start of a UUID.
std::vector<RuntimeGpu> masked(const std::vector<RuntimeGpu>& gpus, const char* variable,
                               OnRepeat on_repeat);

/// The status that a variable names, or 0.
int forced_status(const char* variable);

}  // namespace standin
