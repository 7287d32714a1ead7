#include "dataplane/host/driver_packages.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace snowgun {
namespace {

// As "/usr/lib/x86_64-linux-gnu/dpdk/pmds-23.0". It is empty in a build without DPDK.
constexpr std::string_view plugin_directory = SNOWGUN_DPDK_PLUGINS;

using Libraries = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// By the kernel's module for the same NIC.
const Libraries nic_libraries{
    {"atlantic", "net_atlantic"}, {"bnx2x", "net_bnx2x"},       {"bnxt_en", "net_bnxt"},
    {"cxgb4", "net_cxgbe"},       {"e1000", "net_e1000"},       {"e1000e", "net_e1000"},
    {"ena", "net_ena"},           {"enic", "net_enic"},         {"fm10k", "net_fm10k"},
    {"gve", "net_gve"},           {"hinic", "net_hinic"},       {"hns3", "net_hns3"},
    {"i40e", "net_i40e"},         {"iavf", "net_iavf"},         {"ice", "net_ice"},
    {"idpf", "net_idpf"},         {"igb", "net_e1000"},         {"igbvf", "net_e1000"},
    {"igc", "net_igc"},           {"ionic", "net_ionic"},       {"ixgbe", "net_ixgbe"},
    {"ixgbevf", "net_ixgbe"},     {"mlx4_core", "net_mlx4"},    {"mlx5_core", "net_mlx5"},
    {"nfp", "net_nfp"},           {"nicvf", "net_thunderx"},    {"qede", "net_qede"},
    {"sfc", "net_sfc"},           {"virtio_pci", "net_virtio"}, {"vmxnet3", "net_vmxnet3"}};

// By how the device's name starts.
const Libraries virtual_libraries{
    {"net_af_packet", "net_af_packet"}, {"net_af_xdp", "net_af_xdp"},
    {"net_failsafe", "net_failsafe"},   {"net_memif", "net_memif"},
    {"net_pcap", "net_pcap"},           {"net_tap", "net_tap"},
    {"net_vhost", "net_vhost"},         {"net_virtio_user", "net_virtio"},
    {"virtio_user", "net_virtio"}};

// As "23.0".
std::string_view plugin_version() {
  return plugin_directory.substr(plugin_directory.rfind('-') + 1);
}

}  // namespace

bool DriverPackage::are_known() { return !plugin_directory.empty(); }

std::optional<DriverPackage> DriverPackage::of(const PciNic& nic) {
  const std::set<std::string> modules = nic.modules();
  for (const auto& [module, library] : nic_libraries) {
    if (modules.contains(std::string(module))) return named(library);
  }
  return std::nullopt;
}

std::optional<DriverPackage> DriverPackage::of_virtual_device(std::string_view name) {
  for (const auto& [start, library] : virtual_libraries) {
    if (name.starts_with(start)) return named(library);
  }
  return std::nullopt;
}

std::optional<DriverPackage> DriverPackage::of_buffer_pools() { return named("mempool_ring"); }

std::optional<DriverPackage> DriverPackage::named(std::string_view library) {
  if (!are_known()) return std::nullopt;
  return DriverPackage(library);
}

std::string DriverPackage::name() const {
  std::string words(library_);
  std::ranges::replace(words, '_', '-');
  const bool ends_in_digit = words.back() >= '0' && words.back() <= '9';
  return fmt::format("librte-{}{}{}", words, ends_in_digit ? "-" : "",
                     plugin_version().substr(0, plugin_version().find('.')));
}

bool DriverPackage::is_installed(const HostFiles& host) const {
  return host.has(fmt::format(".{}/librte_{}.so.{}", plugin_directory, library_, plugin_version()));
}

}  // namespace snowgun
