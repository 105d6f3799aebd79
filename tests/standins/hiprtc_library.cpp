// A stand-in for libhiprtc.so. Its "code" is the source, which the stand-in for HIP loads.

#include <hip/hiprtc.h>

#include <cstring>
#include <string>

#include "simulated_gpus.hpp"

namespace {

constexpr char hiprtc_log[] = "error: no such\nprocessor";

std::string* source_of(hiprtcProgram program) { return reinterpret_cast<std::string*>(program); }

}  // namespace

// Releases differ in how const the lists are, so these two take their types from the header.
template <typename Function>
struct HiprtcList;
template <typename List>
struct HiprtcList<hiprtcResult(hiprtcProgram, int, List)> {
  using Type = List;
};
using TextList = HiprtcList<decltype(hiprtcCompileProgram)>::Type;

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char* /*name*/,
                                 int /*count*/, TextList /*headers*/, TextList /*names*/) {
  *program = reinterpret_cast<hiprtcProgram>(new std::string(source));
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram /*program*/, int /*count*/, TextList /*options*/) {
  return standin::gpu::has_fault("no-kernels") ? HIPRTC_ERROR_COMPILATION : HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram /*program*/, size_t* size) {
  *size = sizeof hiprtc_log;
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram /*program*/, char* log) {
  std::memcpy(log, hiprtc_log, sizeof hiprtc_log);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* size) {
  *size = source_of(program)->size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
  source_of(program)->copy(code, std::string::npos);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
  delete source_of(*program);
  return HIPRTC_SUCCESS;
}
