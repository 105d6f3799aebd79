#include "runtime/runtime_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

namespace gputopo {

std::string RuntimeLibrary::file_of(const char* symbol) const {
  Dl_info place{};
  const bool found = dladdr(reinterpret_cast<void*>(library_.find<void()>(symbol)), &place) != 0;
  return found && place.dli_fname ? place.dli_fname : "";
}

void RuntimeLibrary::check(const char* symbol, int status) const {
  if (status == success) return;
  throw Unavailable(fmt::format("{} failed in {} with error {} ({}); check the GPU driver", name_,
                                symbol, status, error_name(status)));
}

std::optional<PciAddress> RuntimeLibrary::bus_id(const char* symbol, int device) const {
  constexpr int longest = 31;
  std::array<char, longest + 1> text{};
  if (status_of(symbol, text.data(), longest, device) != success) return std::nullopt;
  return PciAddress::parse(text.data());
}

std::string RuntimeLibrary::error_name(int status) const {
  const char* name = nullptr;
  if (auto* cuda = library_.find<int(int, const char**)>("cuGetErrorName")) {
    cuda(status, &name);
  } else if (auto* hip = library_.find<const char*(int)>("hipGetErrorName")) {
    name = hip(status);
  }
  return name ? name : "unnamed";
}

}  // namespace gputopo
