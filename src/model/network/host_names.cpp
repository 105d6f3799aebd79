#include "model/network/host_names.hpp"

#include "base/text.hpp"
#include "gputopo/error.hpp"

namespace gputopo {

void check_host_name(std::string_view name) {
  if (name.empty() || has_any_of(name, white_space) || printable(name) != name)
    throw InputError(in_quotes(name) + " is no name for a host");
}

std::string short_host_name(std::string_view name) {
  const bool is_address = is_made_of(name, "0123456789.");
  return lower(is_address ? name : name.substr(0, name.find('.')));
}

std::string host_family(std::string_view name) {
  std::string family = short_host_name(name);
  std::erase_if(family, [](char letter) { return is_one_of(letter, decimal_digits); });
  return family;
}

std::string plain_device_name(std::string_view device) {
  const int number = device.starts_with("HCA-") ? parse_int(device.substr(4)).value_or(0) : 0;
  return number > 0 ? "mlx5_" + std::to_string(number - 1) : std::string(device);
}

std::string port_name(const HostPort& port) {
  const bool needs_number = port.number > 1 && !port.device.empty();
  return plain_device_name(port.device) + (needs_number ? ":" + std::to_string(port.number) : "");
}

}  // namespace gputopo
