#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "runtime/runtimes.hpp"

namespace gputopo {
namespace {

// The compiler must match the runtime, so the one beside it comes first. Early in ROCm 5 it was
// part of the runtime.
RuntimeLibrary open_hiprtc(const RuntimeLibrary& hip) {
  const std::filesystem::path runtime = hip.file_of("hipInit");
  const std::string name = fmt::format("libhiprtc.so.{}", hip_version(hip).major);
  const std::filesystem::path folder = runtime.parent_path();
  for (const std::string& path :
       {(folder / name).string(), (folder / "libhiprtc.so").string(), name, runtime.string()}) {
    RuntimeLibrary hiprtc("hiprtc", SharedLibrary(path));
    if (hiprtc.has("hiprtcCreateProgram")) return hiprtc;
  }
  throw Unavailable(name + " is missing; install ROCm's hiprtc");
}

std::string hiprtc_output(const RuntimeLibrary& hiprtc, const std::string& call, void* program) {
  std::size_t size = 0;
  hiprtc.call((call + "Size").c_str(), program, &size);
  std::string output(size, '\0');
  if (size > 0) hiprtc.call(call.c_str(), program, output.data());
  return output;
}

}  // namespace

std::string HipVersion::str() const { return fmt::format("{}.{}.{}", major, minor, patch); }

HipVersion hip_version(const RuntimeLibrary& hip) {
  int number = 0;
  hip.call("hipRuntimeGetVersion", &number);
  return {number / 10'000'000, number / 100'000 % 100, number % 100'000};
}

std::string compile_hip(const RuntimeLibrary& hip, const char* source) {
  const RuntimeLibrary hiprtc = open_hiprtc(hip);
  const char** no_headers = nullptr;
  void* program = nullptr;
  hiprtc.call("hiprtcCreateProgram", &program, source, "gputopo.hip", 0, no_headers, no_headers);
  const auto destroy = [&](void* done) { hiprtc.attempt("hiprtcDestroyProgram", &done); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  // With no architecture named, hiprtc takes that of the current device.
  const char* option = "-O3";
  if (const int status = hiprtc.status_of("hiprtcCompileProgram", program, 1, &option)) {
    std::string log = hiprtc_output(hiprtc, "hiprtcGetProgramLog", program);
    std::replace(log.begin(), log.end(), '\n', ' ');
    throw Unavailable(fmt::format("hiprtc failed with error {}: {:.200}", status, log.c_str()));
  }
  return hiprtc_output(hiprtc, "hiprtcGetCode", program);
}

}  // namespace gputopo
