#include "core/serve/dataplane_settings.h"

#include <algorithm>

#include "core/base/text.h"

namespace snowgun {

std::string full_pci_address(std::string_view written) {
  return (std::ranges::count(written, ':') == 1 ? "0000:" : "") + lower(written);
}

std::string full_device_name(std::string_view written) {
  const bool is_pci = written.find(':') != std::string_view::npos;
  return is_pci ? full_pci_address(written) : std::string(written);
}

std::string device_of_port(std::string_view port) {
  const bool is_pci = port.find(':') != std::string_view::npos;
  return std::string(is_pci ? port.substr(0, port.find_first_of("_ ")) : port);
}

bool DataplaneSettings::has_eal_option(std::string_view start) const {
  return std::ranges::any_of(eal, [&](const std::string& each) { return each.starts_with(start); });
}

bool DataplaneSettings::keeps_huge_pages_in_files() const {
  return !has_eal_option("--in-memory") && !has_eal_option("--no-huge") &&
         !has_eal_option("--huge-dir");
}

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
    if ((is_option || follows_option) && digit != std::string::npos)
      devices.push_back(full_pci_address(argument.substr(digit, argument.find(',') - digit)));
    follows_option = is_option && digit == std::string::npos;
  }
  return devices;
}

std::vector<std::string> DataplaneSettings::virtual_devices() const {
  constexpr std::string_view joined = "--vdev=";
  std::vector<std::string> devices;
  for (std::size_t i = 0; i < eal.size(); ++i) {
    if (eal[i].starts_with(joined)) devices.push_back(eal[i].substr(joined.size()));
    if (eal[i] == "--vdev" && i + 1 < eal.size()) devices.push_back(eal[i + 1]);
  }
  return devices;
}

std::vector<std::string> DataplaneSettings::device_names() const {
  std::vector<std::string> names = pci_devices();
  for (const std::string& device : virtual_devices())
    names.push_back(device.substr(0, device.find(',')));
  return names;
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
