// The [dataplane] table: control reads it, and the dataplane acts on it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/times.h"
#include "core/protocol/address.h"
#include "core/vectors/widths.h"

namespace snowgun {

inline constexpr std::size_t max_cores = 64;
inline constexpr std::size_t max_listen_addresses = 16;

// `automatic` is io_uring, or sockets where that is blocked.
enum class Driver : std::uint8_t { automatic, dpdk, io_uring, socket, xdp };
inline constexpr std::array<std::string_view, 5> driver_names{"auto", "dpdk", "io_uring", "socket",
                                                              "xdp"};

constexpr std::string_view name_of(Driver driver) noexcept {
  return driver_names[static_cast<std::size_t>(driver)];
}

enum class Idle : std::uint8_t { spin, sleep };
// The longest that an idle core may sleep, so that it shows life. A stop wakes it sooner.
inline constexpr Nanos longest_sleep = 500ms;

// As the kernel writes it: "3B:00.0" becomes "0000:3b:00.0". Other text is only lowered.
std::string full_pci_address(std::string_view written);
// The same for a name that may be a virtual device's, which stays as it is.
std::string full_device_name(std::string_view written);
// Some cards have several ports at one address, with names such as "0000:3b:00.4_1".
std::string device_of_port(std::string_view port);

struct DataplaneSettings {
  Driver driver = Driver::automatic;
  std::vector<Endpoint> listen;
  std::string interface;        // by which XDP's requests come; or else each address's own
  std::vector<unsigned> cores;  // none: one thread, wherever the scheduler puts it
  std::vector<std::string> eal;
  Idle idle = Idle::sleep;
  Vectors vectors = widest_vectors();
  std::uint16_t vlan = 0;  // the tag on a DPDK port's announcements, if any
  bool checksum_offload = true;

  [[nodiscard]] std::size_t core_count() const noexcept { return cores.empty() ? 1 : cores.size(); }
  [[nodiscard]] bool has_eal_option(std::string_view start) const;
  [[nodiscard]] bool keeps_huge_pages_in_files() const;  // in the default place, which is root's
  // What `eal` names: PCI addresses in full, each --vdev with its settings, the kernel's
  // interfaces.
  [[nodiscard]] std::vector<std::string> pci_devices() const;
  [[nodiscard]] std::vector<std::string> virtual_devices() const;
  [[nodiscard]] std::vector<std::string> kernel_interfaces() const;
  // The first two lists, by the names that DPDK gives their ports.
  [[nodiscard]] std::vector<std::string> device_names() const;

  bool operator==(const DataplaneSettings&) const = default;
};

// Whether a virtual device is DPDK's AF_XDP or AF_PACKET, by either of its names.
inline bool takes_a_kernel_interface(std::string_view device) noexcept {
  return device.starts_with("net_af_") || device.starts_with("eth_af_");
}

}  // namespace snowgun
