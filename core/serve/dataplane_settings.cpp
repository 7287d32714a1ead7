#include "core/serve/dataplane_settings.h"

#include <algorithm>

#include "core/base/text.h"

namespace snowgun {

std::vector<std::string> DataplaneSettings::pci_devices() const {
  std::vector<std::string> devices;
  bool follows_option = false;
  for (const std::string& argument : eal) {
    // getopt also takes "--allow=X", "-aX", and "--al X".
    const bool is_option = argument.starts_with("-a") || argument.starts_with("--a");
    const std::size_t digit = argument.find_first_of("0123456789abcdefABCDEF",
                                                     argument.starts_with("--") ? argument.find('=')
                                                     : is_option                ? 2
                                                                                : 0);
    if ((is_option || follows_option) && digit != std::string::npos) {
      const std::string address = lower(argument.substr(digit, argument.find(',') - digit));
      devices.push_back(std::ranges::count(address, ':') == 1 ? "0000:" + address : address);
    }
    follows_option = is_option && digit == std::string::npos;
  }
  return devices;
}

std::vector<std::string> DataplaneSettings::kernel_interfaces() const {
  std::vector<std::string> names;
  for (const std::string& argument : eal) {
    for (const std::string_view setting : split(argument, ",")) {
      if (setting.starts_with("iface=") || setting.starts_with("rx_iface=") ||
          setting.starts_with("tx_iface=") || setting.starts_with("remote=")) {
        names.emplace_back(setting.substr(setting.find('=') + 1));
      }
    }
  }
  return names;
}

}  // namespace snowgun
